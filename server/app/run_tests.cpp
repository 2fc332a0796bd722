#include "server/app/run_tests.hpp"

#include <algorithm>
#include <set>

#include "storage/sqlite/runs.hpp"

namespace opflake::app {
namespace {

constexpr std::size_t kMostProgramsOfATest = 64;

/// The tests that a run executed. One that a second program ran is also in a second roster, and so on.
class Executions {
 public:
  void add(TestNumber test) {
    const auto roster = std::ranges::find_if(by_repeat_, [&](const Roster& one) { return !one.has(test); });
    if (roster == by_repeat_.end() && by_repeat_.size() == kMostProgramsOfATest) return;
    (roster == by_repeat_.end() ? by_repeat_.emplace_back() : *roster).add(test);
  }

  RunTests save(store::Db& db, std::int64_t counted) const {
    RunTests tests;
    tests.executions = tests.unnamed = std::max<std::int64_t>(0, counted - by_repeat_.front().size());
    for (const Roster& roster : by_repeat_) tests.executions += roster.size();
    tests.executed = store::save_roster(db, by_repeat_.front());
    for (const Roster& repeated : std::span(by_repeat_).subspan(1))
      tests.repeated.push_back(store::save_roster(db, repeated));
    return tests;
  }

 private:
  std::vector<Roster> by_repeat_{1};
};

}  // namespace

NumberedTests number_tests(store::Db& db, store::Catalog& catalog, const Report& report) {
  NameSequence failed;
  NameSequence reported;
  for (const Failure& failure : report.failures) {
    failed.push_back(failure.test);
    reported.push_back(failure.wrapper.empty() ? failure.test : failure.wrapper);
  }
  auto numbers = catalog.number_all(db, {&failed, &reported, &report.passed, &report.skipped});
  return {std::move(numbers[0]), std::move(numbers[1]), std::move(numbers[2]), std::move(numbers[3])};
}

RunTests save_rosters(store::Db& db, const Report& report, const NumberedTests& numbered) {
  std::int64_t counted = report.counts.total - report.counts.skipped;
  std::set<std::pair<TestNumber, std::string_view>> failed_in_programs;
  for (std::size_t i = 0; i < report.failures.size(); ++i) {
    const Failure& failure = report.failures[i];
    if (failure.test == kJob) {
      --counted;
      continue;
    }
    if (failure.attempts.empty()) failed_in_programs.emplace(numbered.failed[i], "");
    for (const Attempt& attempt : failure.attempts) failed_in_programs.emplace(numbered.reported[i], attempt.program);
  }
  Executions executions;
  for (const auto& [test, program] : failed_in_programs) executions.add(test);
  for (const TestNumber test : numbered.passed) executions.add(test);
  RunTests tests = executions.save(db, counted);

  Roster skipped;
  for (const TestNumber test : numbered.skipped) skipped.add(test);
  if (!numbered.skipped.empty()) tests.skipped = store::save_roster(db, skipped);
  return tests;
}

}  // namespace opflake::app
