#pragma once

#include <functional>
#include <map>
#include <random>
#include <set>

#include "server/analysis/bisect/bisect.hpp"

namespace opflake::bisect {

/// A made-up history with a known truth. Commit 0 is the good one, the last is the bad one, and a hash is a number.
struct MadeHistory {
  explicit MadeHistory(int commits, unsigned seed = 1) : random(seed) {
    for (int commit = 1; commit <= commits; ++commit) parents[commit] = {commit - 1};
  }

  /// Whether the commit is `ancestor` or descends from it.
  bool has(int commit, int ancestor) const {
    std::set<int> open{commit};
    while (!open.empty() && *open.rbegin() > ancestor) {
      const std::vector<int>& above = parents.at(open.extract(*open.rbegin()).value());
      open.insert(above.begin(), above.end());
    }
    return open.contains(ancestor);
  }

  bool chance(double rate) { return std::uniform_real_distribution()(random) < rate; }

  /// From `culprit` on the test fails at `rate`, and before it at `earlier_rate`.
  void breaks_at(int culprit, double rate = 1, double earlier_rate = 0) {
    run = [=, this](int commit, const Conditions&) {
      return TestResult{.failure = chance(has(commit, culprit) ? rate : earlier_rate) ? "fail" : ""};
    };
  }

  BisectStepResult take(const BisectStep& step) {
    const int commit = std::stoi(step.commit);
    if (unbuildable.contains(commit)) return {.problem = "it did not build\nerror: no"};
    BisectStepResult result{.has_onednn = has_onednn};
    while (commit >= test_written_at && result.runs < std::ssize(step.runs)) {
      TestResult& seen = result.results.emplace_back(run(commit, step.runs[result.runs]));
      seen.run = result.runs++;
      seen.test = "t";
      if (!seen.failure.empty()) break;
    }
    result.test_seconds = result.runs;
    result.seconds = result.test_seconds + build_seconds;
    steps.push_back(step);
    return result;
  }

  Conclusion bisect(const Goal& goal = {}) {
    SearchSpace space{.good = "0", .bad = std::to_string(parents.size()), .cpus = cpus};
    for (const auto& [commit, above] : parents) {
      GitCommit& made = space.commits.emplace_back(GitCommit{.hash = std::to_string(commit)});
      for (const int parent : above) made.parents.push_back(std::to_string(parent));
    }
    return find_first_bad(space, goal, [&](const BisectStep& step) { return take(step); });
  }

  std::mt19937 random;
  std::map<int, std::vector<int>> parents;
  std::function<TestResult(int commit, const Conditions&)> run;
  std::set<int> unbuildable;
  int test_written_at = 0;
  bool has_onednn = false;
  double build_seconds = 0;  // a run takes one
  std::vector<std::string> cpus{"host", "haswell", "ivybridge"};
  std::vector<BisectStep> steps;
};

}  // namespace opflake::bisect
