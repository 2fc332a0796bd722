#include "tests/gate/project.hpp"

namespace opflake::test {

FailureFacts out_of_memory(TestNumber test) {
  return {.number = test, .failed_attempts = 1, .own = {.class_ = Class::infrastructure, .checks = 1}};
}

FailureFacts wrong_result(TestNumber test, double error) {
  return {.number = test,
          .failed_attempts = 1,
          .own = {.class_ = Class::defect, .severity = Severity::wrong_result, .error = error}};
}

FailureFacts job_died() { return {.number = kJobNumber, .test = std::string(kJob), .failed_attempts = 1}; }

Project::Project()
    : tests_{[this](Id id) -> const Roster& { return rosters_.at(id); }, [](TestNumber) { return Roster(); }} {}

analysis::Gate Project::commit(const std::vector<Sent>& uploads, analysis::GateRules rules) {
  analysis::CommitResults results{.revision = std::ssize(commits_) + 1};
  for (const Sent& sent : uploads) {
    Run& run = results.runs.emplace_back(sent.run);
    run.id = ++last_run_;
    run.started = run.received = Time{run.id};
    Roster executed;
    for (const TestNumber test : sent.passed) executed.add(test);
    for (FailureFacts failure : sent.failures) {
      if (failure.number != kJobNumber) executed.add(failure.number);
      failure.run = run.id;
      failure.isa = run.machine.isa;
      results.failures.push_back(failure);
    }
    run.counts = {.total = std::ssize(sent.passed) + std::ssize(sent.failures), .failed = std::ssize(sent.failures)};
    if (run.state != RunState::stored) continue;
    const auto known = std::ranges::find(rosters_, executed.bitmap(), &Roster::bitmap);
    run.tests = {.executed = known - rosters_.begin(), .executions = executed.size()};
    if (known == rosters_.end()) rosters_.push_back(executed);
  }
  const analysis::Outcomes& outcomes = commits_.emplace_back(std::move(results), tests_);
  rules.expected = expected_;
  analysis::advance(expected_, outcomes, rules.accepted);
  return analysis::decide_gate(outcomes, rules);
}

}  // namespace opflake::test
