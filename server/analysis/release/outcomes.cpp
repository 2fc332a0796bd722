#include "server/analysis/release/outcomes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace opflake::analysis {
namespace {

void add_once(std::vector<Id>& rosters, std::optional<Id> roster) {
  if (roster && !std::ranges::count(rosters, *roster)) rosters.push_back(*roster);
}

}  // namespace

bool TestOutcome::passed_at(std::optional<Isa> level) const {
  return std::ranges::any_of(passed_in, [&](const Run* run) { return !level || run->machine.isa == level; });
}

Outcomes::Outcomes(CommitResults results, const TestIndex& tests) : results_(std::move(results)), tests_(tests) {
  std::map<Id, std::vector<const FailureFacts*>> failures_by_run;
  for (const FailureFacts& failure : results_.failures) {
    if (is_failure(failure)) failures_by_run[failure.run].push_back(&failure);
  }
  std::map<Variant, Attempts::Legs> runs_by_variant;
  for (const Run& run : results_.runs) runs_by_variant[variant_of(run)].push_back(&run);

  for (const auto& [key, runs] : runs_by_variant) {
    std::vector<const FailureFacts*> failures;
    for (const Run* run : runs) std::ranges::copy(failures_by_run[run->id], std::back_inserter(failures));
    const auto& [variant, attempts] = *attempts_.try_emplace(key, runs, std::move(failures), tests).first;
    for (const Run* run : runs) {
      if (!run->complete && !run->dismissed && !attempts.is_replaced(*run)) incomplete_.push_back(run);
      for (const FailureFacts* failure : failures_by_run[run->id]) {
        const bool retried = failure->test == kJob ? attempts.is_replaced(*run)
                                                   : failure->recovered || attempts.passed_on_retry(*run, *failure);
        failures_.push_back({failure, run, &variant, retried});
      }
    }
    suites_[variant] = summarise(attempts);
  }
  std::ranges::stable_sort(failures_, [](const Failed& one, const Failed& other) {
    if (one.facts->number != other.facts->number) return one.facts->number < other.facts->number;
    return one.variant == other.variant ? is_worse(*one.facts, *other.facts) : *one.variant < *other.variant;
  });
}

TestOutcome Outcomes::of(const FailureFacts& failure, const Variant& variant) const {
  const TestNumber test = failure.number;
  const auto found = attempts_.find(variant);
  if (found == attempts_.end()) return {};
  const auto of_test =
      std::ranges::equal_range(failures_, test, {}, [](const Failed& one) { return one.facts->number; });
  const auto is_here = [&](const Failed& failed) { return failed.variant == &found->first; };
  const auto first = std::ranges::find_if(of_test, is_here);
  TestOutcome outcome{.failures = {first, std::find_if_not(first, of_test.end(), is_here)}};

  for (const Attempts::Legs& legs : found->second.all()) {
    for (const Run* run : legs) {
      if (found->second.passes(*run, failure) > 0) outcome.passed_in.push_back(run);
      if (run->tests.skipped && tests_.roster(*run->tests.skipped).has(test)) outcome.status = TestStatus::skipped;
    }
  }
  if (!outcome.failures.empty()) {
    outcome.status = std::ranges::all_of(outcome.failures, &Failed::retried) ? TestStatus::flaky : TestStatus::failed;
  } else if (!outcome.passed_in.empty()) {
    outcome.status = TestStatus::passed;
  }
  return outcome;
}

SuiteRun Outcomes::summarise(const Attempts& attempts) const {
  SuiteRun suite{.occasional = std::ranges::all_of(attempts.all(), [](const Attempts::Legs& legs) {
                   return std::ranges::all_of(legs, &Run::occasional);
                 })};
  for (const Attempts::Legs& legs : attempts.all()) {
    SuiteRun attempt;
    for (const Run* run : legs) {
      suite.complete = suite.complete && !std::ranges::count(incomplete_, run);
      // A nightly run of a job may hold more tests than those of each commit.
      if (run->occasional != suite.occasional) continue;
      add_once(suite.executed, run->tests.executed);
      add_once(suite.skipped, run->tests.skipped);
      attempt.executions += run->tests.executions;
      attempt.unnamed += run->tests.unnamed;
      attempt.skips += run->counts.skipped;
      ++attempt.legs;
      suite.selects = suite.selects || run->selects;
      suite.may_be_cut = suite.may_be_cut || (run->ending != Ending::normal && !attempts.is_replaced(*run));
    }
    for (const auto most : {&SuiteRun::executions, &SuiteRun::unnamed, &SuiteRun::skips})
      suite.*most = std::max(suite.*most, attempt.*most);
    suite.legs = std::max(suite.legs, attempt.legs);
  }
  return suite;
}

std::string describe(const Variant& variant) {
  std::vector<std::string> details;
  if (!variant.workflow.empty()) details.push_back("workflow " + variant.workflow);
  if (!variant.variant.empty()) details.push_back(variant.variant);
  if (!variant.cap.empty()) details.push_back(variant.cap);
  if (!variant.onednn) details.emplace_back("without oneDNN");
  const std::string job = variant.job.empty() ? "job without a name" : "job " + variant.job;
  return details.empty() ? job : fmt::format("{} ({})", job, fmt::join(details, ", "));
}

}  // namespace opflake::analysis
