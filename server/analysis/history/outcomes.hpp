#pragma once

#include <span>
#include <vector>

#include "server/analysis/history/statistics.hpp"

namespace opflake::analysis::history {

/// Every attempt of a test at one commit on one setup.
struct SetupOutcome {
  int commit = 0;
  int setup = 0;
  Tally attempts;
  bool failed_first = false;  // retries follow only failures, so only first attempts compare fairly between setups

  bool failed() const { return attempts.failures > 0; }
  bool flipped() const { return attempts.failures > 0 && attempts.passes > 0; }
};
using SetupOutcomes = std::vector<SetupOutcome>;

/// In timeline order. Infrastructure failures compared nothing, and are left out.
SetupOutcomes outcomes_of(const Timeline& timeline, std::span<const Observation> observations);

/// A failure often prints facts of its machine that a pass does not, and a setup made of those would seem to be a
/// cause. So a setup that only ever failed is taken for a less fully described one that only ever passed, unless the
/// two usually ran side by side. Returns, for each setup, the one that it now counts as.
std::vector<int> fold_setups(const Timeline& timeline, SetupOutcomes& outcomes);

/// For each commit of the timeline, whether it is on a line of descent.
using Line = std::vector<char>;

/// The main branch. A commit that names no branch is taken to be on it.
Line main_line(const Timeline& timeline);

/// The branch of this commit, after what the main branch held when that branch was first seen.
Line branch_line(const Timeline& timeline, const Line& main, int commit);

/// For each setup of the timeline, its side of a division. A setup that does not state the deciding fact is on neither.
enum class Side : char { neither, inside, outside };
using Sides = std::vector<Side>;

SetupOutcomes on_line(const SetupOutcomes& outcomes, const Line& line);
SetupOutcomes on_side(const SetupOutcomes& outcomes, const Sides& sides, Side side);
Tally all_attempts(std::span<const SetupOutcome> outcomes);

}  // namespace opflake::analysis::history
