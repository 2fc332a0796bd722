#include "server/app/run_tests.hpp"

#include <set>

#include "storage/sqlite/runs.hpp"

namespace opflake::app {
namespace {

constexpr std::size_t kMostProgramsOfATest = 64;

// The name that it has when it passes, so that a suite is the same whatever fails in it.
std::string_view reported_as(const Failure& failure) {
  return failure.wrapper.empty() ? failure.test : failure.wrapper;
}

}  // namespace

ReportTests::ReportTests(const Report& report) : report_(report) {
  names_.reserve(3 * report.failures.size() + report.passed.size() + report.skipped.size());
  for (const Failure& failure : report.failures) names_.emplace_back(failure.test);
  for (const Failure& failure : report.failures) names_.emplace_back(reported_as(failure));
  std::set<std::pair<std::string_view, std::string_view>> executions;
  for (const Failure& failure : report.failures) {
    if (failure.attempts.empty()) executions.emplace(failure.test, "");
    for (const Attempt& attempt : failure.attempts) executions.emplace(reported_as(failure), attempt.program);
  }
  for (const auto& [test, program] : executions) names_.push_back(test);
  names_.insert(names_.end(), report.passed.begin(), report.passed.end());
  names_.insert(names_.end(), report.skipped.begin(), report.skipped.end());
}

void ReportTests::number(FailureFacts& facts, std::size_t failure, std::span<const TestNumber> numbers) const {
  facts.number = numbers[failure];
  if (!report_.failures[failure].wrapper.empty()) facts.wrapper = numbers[report_.failures.size() + failure];
}

RunTests ReportTests::save(store::Db& db, std::span<const TestNumber> numbers) const {
  RunTests tests;
  std::vector<Roster> by_repeat(1);
  std::int64_t named = 0;
  const std::size_t executed = numbers.size() - report_.skipped.size();
  for (std::size_t i = 2 * report_.failures.size(); i < executed; ++i) {
    auto roster = std::ranges::find_if(by_repeat, [&](const Roster& one) { return !one.has(numbers[i]); });
    named += roster == by_repeat.begin();
    if (names_[i] == kJob) continue;
    if (roster == by_repeat.end() && by_repeat.size() == kMostProgramsOfATest) continue;
    (roster == by_repeat.end() ? by_repeat.emplace_back() : *roster).add(numbers[i]);
    ++tests.executions;
  }
  tests.unnamed = std::max<std::int64_t>(0, report_.counts.total - report_.counts.skipped - named);
  tests.executions += tests.unnamed;
  tests.executed = store::save_roster(db, by_repeat.front());
  for (const Roster& repeated : std::span(by_repeat).subspan(1))
    tests.repeated.push_back(store::save_roster(db, repeated));
  Roster skipped;
  for (const TestNumber test : numbers.subspan(executed)) skipped.add(test);
  if (!report_.skipped.empty()) tests.skipped = store::save_roster(db, skipped);
  return tests;
}

}  // namespace opflake::app
