#pragma once

#include "server/replay/matrix.hpp"

namespace opflake::replay {

/// Runs the matrix again at another thread count. Each cell becomes the worse of the two.
void run_other_threads(Bench& bench, int threads, CellMatrix& matrix, Replay& replay);

/// Each varies one factor. The matrix's cells get the spreads over new seeds, and learn whether their bits vary.
void run_experiments(Bench& bench, CellMatrix& matrix, Replay& replay);

}  // namespace opflake::replay
