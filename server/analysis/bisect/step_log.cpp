#include "server/analysis/bisect/step_log.hpp"

#include <algorithm>

namespace opflake::bisect {
namespace {

constexpr int kMostSteps = 400;         // each may be a build; a flake of 5% among 10,000 commits takes about 100
constexpr double kLeastOverhead = 0.5;  // or a quick build would have each run made in a step of its own

}  // namespace

BisectStepResult StepLog::take(int commit, BisectStep step) {
  step.number = ++steps_;
  step.commit = graph_.at(commit).hash;
  BisectStepResult result = take_step_(step);
  // It comes from a process that ran the commit's own code.
  result.runs = std::clamp<int>(result.runs, 0, step.runs.size());
  std::erase_if(result.results, [&](const TestResult& seen) { return seen.run < 0 || seen.run >= result.runs; });

  visited_.insert(commit);
  runs_ += result.runs;
  // The first build is from nothing, and says little of the later ones.
  if (steps_ > 1) overhead_seconds_ += result.seconds - result.test_seconds;
  test_seconds_ += result.test_seconds;
  if (!result.problem.empty()) skipped[commit] = result.problem;
  for (const TestResult& seen : result.results) log_.push_back({seen, commit, step.runs[seen.run]});
  return result;
}

bool StepLog::is_spent() const { return runs_ >= goal_.most_runs || steps_ >= kMostSteps; }

double StepLog::overhead() const {
  if (steps_ < 2 || !(test_seconds_ > 0)) return kLeastOverhead;
  return std::max(kLeastOverhead, overhead_seconds_ / (steps_ - 1) / (test_seconds_ / runs_));
}

}  // namespace opflake::bisect
