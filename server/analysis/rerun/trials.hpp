#pragma once

#include <string>
#include <vector>

#include "storage/model/trial.hpp"

namespace opflake::rerun {

/// All of one test's trials.
struct TestRuns {
  std::string test;
  std::vector<Trial> trials;

  bool has_hint(Hint hint) const;
  bool has_onednn() const;
};

/// What is known of a failed trial's comparisons, measured or not.
Noise measurement_of(const Trial& trial);

/// A bound for every comparison that any trial failed, or none if there is none.
std::optional<Advice> advice_for(const TestRuns& runs);

/// The indices of the failures worth a close look: in each cell the worst of each kind, by absolute and by
/// relative error, once for equal bits.
std::vector<std::size_t> telling_failures(const TestRuns& runs);

}  // namespace opflake::rerun
