#include "server/analysis/release/precedent.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "server/analysis/release/expectations.hpp"

namespace opflake::analysis {
namespace {

// A flake counts as fixed after so many passes that it would have shown with this certainty. Likewise it counts as
// made worse by a change that fails so often in a row.
constexpr double kFixedCertainty = 0.99;
constexpr double kWorseCertainty = 0.999;

/// What one commit of the base did at one ISA level.
struct Sighting {
  bool failed = false;  // in the same way
  bool passed = false;
};

using Sightings = std::vector<Sighting>;  // newest first

std::map<std::optional<Isa>, Sighting> sightings_at(const Failed& failed, const Outcomes& commit,
                                                    const Variant& variant) {
  std::map<std::optional<Isa>, Sighting> by_level;
  const TestOutcome outcome = commit.of(*failed.facts, variant);
  for (const Failed& was : outcome.failures) {
    const bool same =
        repeats(*failed.facts, *was.facts, kMostGrowthOverBase) && was.facts->programs == failed.facts->programs;
    // Running out of memory says nothing of another failure.
    if (!same && is_infrastructure(*was.facts)) continue;
    Sighting& seen = by_level[was.run->machine.isa];
    seen.failed = seen.failed || same;
    seen.passed = seen.passed || (same && was.retried);
  }
  for (const Run* run : outcome.passed_in) by_level[run->machine.isa].passed = true;
  const auto suite = commit.suites().find(variant);
  if (!outcome.failures.empty() || !by_level.empty() || suite == commit.suites().end()) return by_level;
  // The test was not there to fail, or passed without being named.
  if (suite->second.complete && !suite->second.selects) by_level[failed.run->machine.isa].passed = true;
  return by_level;
}

// Failing and passing at one commit, or failing again after a pass. One stretch of failures is a break that was fixed.
bool is_live_flake(const Sightings& seen, int failures_in_a_row) {
  const auto last = std::ranges::find(seen, true, &Sighting::failed);
  double failures = 0;
  double attempts = 0;
  int stretches = 0;
  for (auto one = last; one != seen.end(); ++one) {
    failures += one->failed;
    attempts += one->failed + one->passed;
    if (one->failed && (one == last || !std::prev(one)->failed)) ++stretches;
    if (one->failed && one->passed) ++stretches;
  }
  const double rate = failures / (attempts + 1);
  return stretches > 1 && std::pow(1 - rate, last - seen.begin()) > 1 - kFixedCertainty &&
         std::pow(rate, failures_in_a_row - 1) > 1 - kWorseCertainty;
}

}  // namespace

Precedent precedent_of(const Failed& failed, const Outcomes& change, std::span<const Outcomes> base) {
  std::map<std::optional<Isa>, Sightings> by_level;
  std::optional<bool> last_failed;
  bool awaited = false;
  const Variant& own = *failed.variant;
  const Variant unnamed = without_workflow(own);
  for (const Outcomes& commit : base) {
    const bool was_unnamed = !commit.suites().contains(own) && as_named_in(change, unnamed, commit.suites()) == own;
    const auto seen = sightings_at(failed, commit, was_unnamed ? unnamed : own);
    for (const auto& [level, sighting] : seen) by_level[level].push_back(sighting);
    if (!last_failed && !seen.empty())
      last_failed = std::ranges::any_of(seen, [](const auto& at_level) { return at_level.second.failed; });
    awaited = awaited || (!last_failed && std::ranges::any_of(commit.incomplete(), [&](const Run* run) {
                return run->state == RunState::begun && variant_of(*run) == own;
              }));
  }
  // A pool may never have given the base this level. Then any stands in.
  const auto at_level = by_level.find(failed.run->machine.isa);
  const bool is_broken = at_level == by_level.end() ? last_failed.value_or(false)
                                                    : at_level->second[0].failed && !at_level->second[0].passed;
  if (is_broken) return Precedent::broken;

  const TestOutcome now = change.of(*failed.facts, own);
  int in_a_row = 0;
  for (const Failed& one : now.failures) in_a_row += one.facts->failed_attempts;
  if (now.status == TestStatus::flaky || !now.passed_in.empty()) in_a_row = 1;
  // A retry is the cure for a mishap, and it also shows that the test passes.
  const bool is_flaky = !is_infrastructure(*failed.facts) && std::ranges::any_of(by_level, [&](const auto& level) {
    return is_live_flake(level.second, in_a_row);
  });
  return is_flaky ? Precedent::flaky : awaited ? Precedent::awaited : Precedent::none;
}

}  // namespace opflake::analysis
