#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "server/analysis/bisect/bisect.hpp"
#include "server/analysis/bisect/graph.hpp"

namespace opflake::bisect {

/// One run of one test at one commit.
struct LoggedRun : TestResult {
  int commit = 0;
  Conditions conditions;

  bool failed() const { return !failure.empty(); }
};

/// Takes a bisection's steps, and keeps what they found.
class StepLog {
 public:
  StepLog(const SearchSpace& space, const Goal& goal, const TakeStep& take_step)
      : graph_(space), goal_(goal), take_step_(take_step) {}

  const CommitGraph& graph() const { return graph_; }
  const Goal& goal() const { return goal_; }

  /// Fills in the step's number and commit.
  BisectStepResult take(int commit, BisectStep step);

  const std::vector<LoggedRun>& log() const { return log_; }
  int runs() const { return runs_; }
  int commits_visited() const { return std::ssize(visited_); }
  bool is_spent() const;
  /// What a step has cost apart from its runs, in runs.
  double overhead() const;

  /// The commits that cannot be tested, and why not.
  std::map<int, std::string> skipped;
  /// Those from before the test was written, at which it therefore cannot have failed.
  std::set<int> without_test;
  bool has_resampled_bad = false;

 private:
  CommitGraph graph_;
  const Goal& goal_;
  const TakeStep& take_step_;
  std::vector<LoggedRun> log_;
  std::set<int> visited_;
  int steps_ = 0;
  int runs_ = 0;
  double overhead_seconds_ = 0;
  double test_seconds_ = 0;
};

}  // namespace opflake::bisect
