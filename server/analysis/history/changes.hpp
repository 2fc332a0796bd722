#pragma once

#include <optional>
#include <vector>

#include "server/analysis/history/outcomes.hpp"

/// How a test's failure rate changes along one line of commits. Every `Outcomes` here holds that line's alone.
namespace opflake::analysis::history {

/// A stretch of commits with one failure rate.
struct Period {
  int begin = 0;  // the first commit with an outcome
  int end = 0;    // the next period's, or kOpen
  Tally attempts;
  bool broken = false;  // it fails all but always, too often for a run of bad luck

  static constexpr int kOpen = 1 << 30;
  bool holds(int commit) const { return begin <= commit && commit < end; }
};
using Periods = std::vector<Period>;

Periods find_periods(const SetupOutcomes& outcomes);

/// A rise of the failure rate.
struct RateChange {
  Period before;
  Period after;
  int likeliest = 0;
  std::vector<int> suspects;  // they hold the first bad commit at least 99 times in 100
  bool new_setups = false;    // no setup that fails after it had passed before it
};

/// The rise that began the period of this commit, if it broke the test or is too large for chance among `tests`.
std::optional<RateChange> find_change(const SetupOutcomes& outcomes, const Periods& periods, const Line& line,
                                      int commit, std::int64_t tests);

/// Whether failures come and go on the same setups, outside the periods when the test was broken.
bool scattered(const SetupOutcomes& outcomes, const Periods& periods, std::size_t setups);

/// Inside are the setups whose last few outcomes, up to this commit, all failed.
Sides failing_lately(const SetupOutcomes& outcomes, int commit, std::size_t setups);

}  // namespace opflake::analysis::history
