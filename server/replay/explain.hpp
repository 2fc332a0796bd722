#pragma once

#include "server/replay/matrix.hpp"

/// These set up other cases on the bench's workers, after which the bench itself cannot run.
namespace opflake::replay {

/// Where the case's `actual` or `expected` is outside the envelope, names a variant of the op that would explain it.
void find_variants(const Bench& bench, Replay& replay);

/// For a wrong result: looks for an op that explains it, and for a small case that keeps it.
void explain_wrong_result(const Bench& bench, const CellMatrix& matrix, Replay& replay);

}  // namespace opflake::replay
