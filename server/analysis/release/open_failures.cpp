#include "server/analysis/release/open_failures.hpp"

#include <algorithm>
#include <unordered_set>

#include "server/analysis/release/expectations.hpp"

namespace opflake::analysis {

bool OpenFailures::needs(const std::vector<Run>& runs) const {
  return std::ranges::any_of(runs,
                             [&](const Run& run) { return !settled_.contains({variant_of(run), run.machine.isa}); });
}

void OpenFailures::add(Outcomes commit) {
  std::set<const Run*> inconclusive(commit.incomplete().begin(), commit.incomplete().end());
  for (const Failed& failed : commit.failures()) {
    const bool is_mishap = is_infrastructure(*failed.facts) || failed.facts->test == kJob;
    if (is_mishap && (failed.retried || failed.run->dismissed)) continue;
    if (is_mishap) inconclusive.insert(failed.run);
    if (!is_closed(failed, commit)) open_.push_back(failed);
  }
  std::map<std::pair<Variant, std::optional<Isa>>, bool> is_whole;
  for (const Run& run : commit.results().runs) {
    const Variant variant = variant_of(run);
    // The first commit may have shards that are still to come.
    const bool whole = !commits_.empty() && !run.selects && !inconclusive.contains(&run) && run.tests.executions > 0;
    is_whole.try_emplace({variant, run.machine.isa}, true).first->second &= whole;
  }
  for (const auto& [place, whole] : is_whole) {
    if (whole) settled_.insert(place);
  }
  commits_.push_back(std::move(commit));
}

bool OpenFailures::is_closed(const Failed& failed, const Outcomes& commit) const {
  if (settled_.contains({*failed.variant, failed.run->machine.isa})) return true;
  const FailureFacts& was = *failed.facts;
  return std::ranges::any_of(commits_, [&](const Outcomes& later) {
    const Variant variant = as_named_in(later, *failed.variant, commit.suites());
    const auto suite = later.suites().find(variant);
    if (suite == later.suites().end()) return false;
    const TestOutcome now = later.of(was, variant);
    const bool failed_again = std::ranges::any_of(now.failures, [&](const Failed& again) {
      return again.facts->isa == was.isa && (!is_infrastructure(*again.facts) || is_infrastructure(was));
    });
    if (failed_again || now.passed_at(is_infrastructure(was) ? std::nullopt : was.isa)) return true;
    const SuiteRun& ran = suite->second;
    const bool ran_all = ran.complete && !ran.selects && ran.legs >= commit.suites().at(*failed.variant).legs;
    const bool same_level = std::ranges::any_of(later.results().runs, [&](const Run& run) {
      return variant_of(run) == variant && run.machine.isa == failed.run->machine.isa;
    });
    // It is gone, or it passed in a log that names no pass.
    return ran_all && now.status == TestStatus::not_run && (ran.unnamed == 0 || same_level);
  });
}

std::vector<Failed> OpenFailures::worst_of_each_test() const {
  std::vector<Failed> worst = open_;
  std::ranges::stable_sort(worst, std::greater(), [](const Failed& failed) {
    return std::tuple(failed.facts->own.severity, !is_infrastructure(*failed.facts), !failed.facts->own.cleared);
  });
  std::unordered_set<TestNumber> seen;
  std::erase_if(worst, [&](const Failed& failed) { return !seen.insert(failed.facts->number).second; });
  return worst;
}

Roster OpenFailures::failed_earlier() const {
  Roster tests;
  for (std::size_t age = 1; age < commits_.size(); ++age) {
    for (const Failed& failed : commits_[age].failures()) tests.add(failed.facts->number);
  }
  return tests;
}

}  // namespace opflake::analysis
