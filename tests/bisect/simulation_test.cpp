#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "tests/bisect/history.hpp"

namespace opflake::bisect {
namespace {

constexpr int kHistories = 1000;
constexpr int kCommits = 64;

struct Score {
  int right = 0;
  int wrong = 0;
  double runs = 0;
  double steps = 0;
};

// Rates are spread evenly from 5% to 100%.
MadeHistory flaky_history(int number, int& culprit) {
  MadeHistory history(kCommits, number);
  culprit = 1 + history.random() % kCommits;
  history.run = [culprit, rate = 0.05 + 0.95 * number / (kHistories - 1), random = history.random](
                    int commit, const Conditions&) mutable {
    return TestResult{.failure = commit >= culprit && std::uniform_real_distribution()(random) < rate ? "fail" : ""};
  };
  return history;
}

// `git bisect run` with a script that repeats the test, and that is clever enough to stop at the first failure.
Score score_of_git(int repeats) {
  Score score;
  for (int number = 0, culprit = 0; number < kHistories; ++number) {
    const MadeHistory history = flaky_history(number, culprit);
    int good = 0, bad = kCommits;
    while (bad - good > 1) {
      const int middle = (good + bad) / 2;
      bool failed = false;
      for (int run = 0; run < repeats && !failed; ++run, ++score.runs)
        failed = !history.run(middle, {}).failure.empty();
      (failed ? bad : good) = middle;
    }
    score.right += bad == culprit;
  }
  return score;
}

TEST(BisectSimulation, IsRightOnFlakesWithHalfTheRunsOfGit) {
  Score ours;
  for (int number = 0, culprit = 0; number < kHistories; ++number) {
    MadeHistory history = flaky_history(number, culprit);
    const Conclusion found = history.bisect();
    if (found.first_bad_commit) ++(found.first_bad_commit == std::to_string(culprit) ? ours.right : ours.wrong);
    ours.runs += found.runs;
    ours.steps += history.steps.size();
  }
  int repeats = 1;
  while (score_of_git(repeats).right < 0.99 * kHistories) ++repeats;
  const Score git = score_of_git(repeats);
  fmt::print("opflake: {} right, {} wrong, {:.1f} runs and {:.1f} steps each\n", ours.right, ours.wrong,
             ours.runs / kHistories, ours.steps / kHistories);
  fmt::print("git with {} repeats: {} right, {} runs each, or {:.1f} if it stops at a failure\n", repeats, git.right,
             6 * repeats, git.runs / kHistories);
  EXPECT_GE(ours.right, 0.99 * kHistories);
  EXPECT_LE(ours.runs / kHistories, 6 * repeats / 2);
  EXPECT_LT(ours.runs, git.runs);
}

TEST(BisectSimulation, BlamesNoCommitForATestThatWasAlwaysFlaky) {
  int blamed = 0;
  for (int number = 0; number < 100; ++number) {
    MadeHistory history(kCommits, number);
    const double rate = 0.1 + 0.009 * number;
    history.breaks_at(1, rate, rate);
    history.build_seconds = 5;
    blamed += history.bisect().first_bad_commit.has_value();
  }
  fmt::print("{} of 100 blamed\n", blamed);
  EXPECT_LE(blamed, 1);
}

TEST(BisectSimulation, FindsWhereARareFlakeBecameACommonOne) {
  Score score;
  for (int number = 0; number < 100; ++number) {
    MadeHistory history(kCommits, number);
    const int culprit = 1 + history.random() % kCommits;
    history.breaks_at(culprit, 0.5, 0.03);
    const Conclusion found = history.bisect();
    if (found.first_bad_commit) ++(found.first_bad_commit == std::to_string(culprit) ? score.right : score.wrong);
  }
  fmt::print("{} right, {} wrong\n", score.right, score.wrong);
  EXPECT_GE(score.right, 98);
}

}  // namespace
}  // namespace opflake::bisect
