#pragma once

#include "server/replay/bench.hpp"

namespace opflake::replay {

/// The cells of a case, in the order of their places, and how they were run.
struct Matrix {
  std::vector<Place> places;
  std::vector<ReplayCell> cells;
  spec::Variation variation;

  /// The part that ran.
  Matrix running() const;
};

/// How many trials fit a cell's share of time, between two limits. It depends on the case alone, so that every host
/// and every run makes the same choice.
int affordable(const spec::OpCase& opcase, int least, int most);

/// Runs the cells, and then the experiments unless the request gives its trials.
Matrix run_matrix(Bench& bench, const ReplayRequest& request, std::vector<Place> places, Replay& replay);

/// Each varies one factor. The matrix's cells get the spreads over new seeds, and learn whether their bits vary.
void run_experiments(Bench& bench, Matrix& matrix, Replay& replay);

/// For a wrong result: looks for an op that explains it, and for a small case that keeps it. The bench is spent.
void explain_wrong_result(Bench& bench, const Matrix& matrix, Replay& replay);

/// Says whether two sweeps of the same places differ.
ReplayExperiment contrast(std::string varied, std::string_view how, const Matrix& before,
                          std::span<const ReplayCell> after);

}  // namespace opflake::replay
