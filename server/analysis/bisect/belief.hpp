#pragma once

#include <array>
#include <compare>
#include <optional>
#include <vector>

#include "server/analysis/bisect/graph.hpp"

namespace opflake::bisect {

/// Runs that showed what is searched for, and runs that did not.
struct HitCounts {
  int hits = 0;
  int misses = 0;

  int runs() const { return hits + misses; }
  void operator+=(const HitCounts& other) {
    hits += other.hits;
    misses += other.misses;
  }
  auto operator<=>(const HitCounts&) const = default;
};

/// Runs at one commit, which end at the first hit.
struct RunsAtCommit {
  int commit = 0;
  int runs = 1;
};

/// How likely each commit is to be the first bad one, by Bayes' rule. The model: that commit and its descendants show
/// the fault at one unknown rate, and the others at a lower one, usually zero; or else no commit changed anything.
class Belief {
 public:
  /// `prior` weighs the commits, and need not add up to anything.
  Belief(const CommitGraph& graph, const std::vector<double>& prior, const std::vector<HitCounts>& seen);

  double in(int commit) const { return commits_[commit].chance; }
  double in_no_change() const { return no_change_.chance; }

  /// The visit that tells most for what it costs, if any tells anything. `testable` is the chance that a commit can be
  /// tested, and `overhead` what a visit costs before its first run, in runs.
  std::optional<RunsAtCommit> best_visit(const std::vector<double>& testable, double overhead) const;

  static constexpr int kLengths = 8;  // a visit has 1, 2, 4 ... 128 runs

  /// What visits of each length are expected to give.
  struct Forecast {
    std::array<double, kLengths> hit{};      // the chance of one
    std::array<double, kLengths> entropy{};  // of that outcome
    std::array<double, kLengths> runs{};

    void add(const Forecast& other, double weight);
    void operator+=(const Forecast& other) { add(other, 1); }
  };

  struct Hypothesis {
    double chance = 0;
    Forecast before;  // at a commit without the fault
    Forecast after;
  };

 private:
  const CommitGraph& graph_;
  std::vector<Hypothesis> commits_;
  Hypothesis no_change_;
};

}  // namespace opflake::bisect
