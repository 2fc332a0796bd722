#pragma once

#include "server/replay/bench.hpp"

namespace opflake::replay {

/// The cells of a case, in the order of their places, and how they were run.
struct CellMatrix {
  std::vector<Place> places;
  std::vector<ReplayCell> cells;
  spec::Variation variation;

  /// New cells for the places that have run so far; the others' are unavailable.
  std::vector<ReplayCell> sweep_again(Bench& bench, const spec::Variation& other, int first, int trials) const;
};

/// How many trials fit a cell's share of time, between two limits. It depends on the case alone, so that every host
/// and every run makes the same choice.
int affordable(const spec::OpCase& opcase, int least, int most);

/// Runs the cells for so many trials or, with none given, for as many as the case needs and can afford.
CellMatrix run_matrix(Bench& bench, std::vector<Place> places, const Replay& replay, std::optional<int> trials);

}  // namespace opflake::replay
