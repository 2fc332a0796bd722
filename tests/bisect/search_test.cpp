#include <gmock/gmock.h>

#include <cmath>

#include "tests/bisect/history.hpp"

namespace opflake::bisect {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> suspects_of(const Conclusion& found) {
  std::vector<std::string> hashes;
  hashes.reserve(found.suspects.size());
  for (const GitCommit& commit : found.suspects) hashes.push_back(commit.hash);
  return hashes;
}

TestResult fails_if(bool failed) { return {.failure = failed ? "fail" : ""}; }

TEST(BisectSearch, NamesEveryPlainBreakAfterSeeingItAndItsParent) {
  for (int culprit = 1; culprit <= 64; ++culprit) {
    MadeHistory history(64);
    history.build_seconds = 30;
    history.breaks_at(culprit);
    const Conclusion found = history.bisect();
    EXPECT_EQ(found.first_bad_commit, std::to_string(culprit));
    EXPECT_GE(found.confidence, 0.99);
    EXPECT_LE(found.commits_tested, 10);
    EXPECT_THAT(found.evidence, Contains(HasSubstr("At its parent " + std::to_string(culprit - 1) + " it failed 0")));
  }
}

TEST(BisectSearch, FollowsMerges) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    MadeHistory history(40, seed);
    std::set<int> tips{0};
    for (auto& [commit, parents] : history.parents) {
      parents = {commit - 1 - static_cast<int>(history.random() % std::min(commit, 4))};
      if (commit == 40 || history.chance(0.2)) {
        tips.erase(parents[0]);
        parents.insert(parents.end(), tips.begin(), tips.end());
      }
      for (const int parent : parents) tips.erase(parent);
      tips.insert(commit);
    }
    const int culprit = 1 + history.random() % 40;
    history.breaks_at(culprit);
    EXPECT_EQ(history.bisect().first_bad_commit, std::to_string(culprit)) << seed;
  }
}

TEST(BisectSearch, SearchesInTheCellThatFails) {
  for (const Conditions& cell : {Conditions{"ivybridge"}, Conditions{.cpu = "haswell", .onednn = false},
                                 Conditions{.cpu = "host", .threads = 4}}) {
    for (const double rate : {1.0, 0.3}) {
      MadeHistory history(64);
      history.has_onednn = true;
      history.run = [&](int commit, const Conditions& run) {
        return fails_if(commit >= 23 && run.cpu == cell.cpu && run.onednn == cell.onednn &&
                        run.threads == cell.threads && history.chance(rate));
      };
      const Conclusion found = history.bisect();
      EXPECT_EQ(found.first_bad_commit, "23");
      EXPECT_EQ(found.cell.value().cpu, cell.cpu);
    }
  }
}

TEST(BisectSearch, ACpuThatAlwaysFailedDoesNotHideOneThatBroke) {
  MadeHistory history(64);
  history.run = [](int commit, const Conditions& run) {
    return fails_if(run.cpu == "haswell" || (commit >= 23 && run.cpu == "ivybridge"));
  };
  EXPECT_EQ(history.bisect().first_bad_commit, "23");
}

TEST(BisectSearch, UsesASeedThatFailsButIsNotMisledByIt) {
  MadeHistory history(64);
  history.run = [](int commit, const Conditions& run) { return fails_if(commit >= 40 && run.seed % 20 == 7); };
  const Conclusion found = history.bisect();
  EXPECT_EQ(found.first_bad_commit, "40");
  EXPECT_THAT(found.evidence, Contains(HasSubstr("on seed 7")));

  // Commit 50 only changes which seeds fail.
  history.run = [](int commit, const Conditions& run) {
    return fails_if(commit >= 20 && run.seed % 3 == (commit >= 50 ? 1 : 2));
  };
  EXPECT_EQ(history.bisect().first_bad_commit, "20");
}

TEST(BisectSearch, TriesTheCommitThatBrokeAnotherTestFirstButChecksIt) {
  MadeHistory history(1000);
  history.build_seconds = 30;
  history.breaks_at(700);
  const Conclusion found = history.bisect({.likely_commit = "700"});
  EXPECT_EQ(found.first_bad_commit, "700");
  EXPECT_LE(found.commits_tested, 4);
  for (const char* wrong : {"699", "701", "5"})
    EXPECT_EQ(history.bisect({.likely_commit = wrong}).first_bad_commit, "700");
}

TEST(BisectSearch, HoldsTheMostCommitsThatAreAllowed) {
  MadeHistory history(20'000);
  for (int merge = 10; merge < 20'000; merge += 10) history.parents[merge] = {merge - 10, merge - 1};
  history.build_seconds = 30;
  history.run = [](int commit, const Conditions&) { return fails_if(commit >= 12'345); };
  EXPECT_EQ(history.bisect().first_bad_commit, "12345");
}

TEST(BisectSearch, SkipsWhatDoesNotBuildAndElseGivesTheRange) {
  MadeHistory history(64);
  history.unbuildable = {29, 30, 31, 32, 33};
  history.breaks_at(36);
  EXPECT_EQ(history.bisect().first_bad_commit, "36");

  history.breaks_at(31);
  const Conclusion found = history.bisect();
  EXPECT_FALSE(found.first_bad_commit);
  EXPECT_THAT(suspects_of(found), ElementsAre("29", "30", "31", "32", "33", "34"));
  EXPECT_THAT(found.evidence, Contains(HasSubstr("error: no")));

  history.unbuildable = {64};
  EXPECT_EQ(history.bisect().summary, "The bad commit cannot be tested.");
}

TEST(BisectSearch, DoesNotTakeAnotherFailureForTheOneItSeeks) {
  MadeHistory history(64);
  history.run = [](int commit, const Conditions&) {
    return commit >= 10 && commit < 45 ? TestResult{.failure = "error: ImportError"} : fails_if(commit >= 50);
  };
  EXPECT_EQ(history.bisect().first_bad_commit, "50");
}

TEST(BisectSearch, NamesARaceThatSometimesCrashes) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    MadeHistory history(64, seed);
    history.run = [&](int commit, const Conditions&) {
      return commit >= 30 && history.chance(0.15) ? TestResult{.failure = "crash"}
                                                  : fails_if(commit >= 30 && history.chance(0.7));
    };
    EXPECT_EQ(history.bisect().first_bad_commit, "30");
  }
}

TEST(BisectSearch, ATestCannotHaveFailedBeforeItWasWritten) {
  for (const int culprit : {20, 45}) {
    MadeHistory history(64);
    history.test_written_at = 20;
    history.breaks_at(culprit);
    EXPECT_EQ(history.bisect().first_bad_commit, std::to_string(culprit));
  }
}

TEST(BisectSearch, NamesNoCommitWithoutAChange) {
  MadeHistory history(64);
  history.breaks_at(1, 1, 1);
  EXPECT_THAT(history.bisect().summary, HasSubstr("No commit in the range is to blame"));
  history.breaks_at(1, 0, 0);
  EXPECT_THAT(history.bisect().summary, HasSubstr("No test failed"));
}

TEST(BisectSearch, GivesTheRangeWhenItsRunsAreSpent) {
  MadeHistory history(64);
  history.breaks_at(30, 0.2);
  const Conclusion found = history.bisect({.most_runs = 30});
  EXPECT_FALSE(found.first_bad_commit);
  EXPECT_THAT(suspects_of(found), Contains("30"));
}

TEST(BisectSearch, FindsWhereTheErrorJumpedWhileTheTestStillPassed) {
  for (const double last_error : {1.1e-5, 0.5, 8e-6}) {
    MadeHistory history(64);
    history.run = [&](int commit, const Conditions&) {
      const double error = commit < 20 ? 1e-7 : commit < 45 ? 8e-6 : last_error;
      return TestResult{.failure = error > 1e-5 ? "fail" : "", .error = error};
    };
    const Conclusion found = history.bisect();
    EXPECT_EQ(found.first_bad_commit, last_error > 1e-5 ? "45" : "20");
    ASSERT_TRUE(found.error_jump) << last_error;
    EXPECT_EQ(found.error_jump->commit, "20");
    EXPECT_EQ(found.error_jump->after, 8e-6);
  }
}

TEST(BisectSearch, ACreepingErrorIsNoJump) {
  MadeHistory history(64);
  history.run = [](int commit, const Conditions&) {
    return TestResult{.failure = commit >= 50 ? "fail" : "", .error = std::pow(1.1, commit)};
  };
  const Conclusion found = history.bisect();
  EXPECT_EQ(found.first_bad_commit, "50");
  EXPECT_FALSE(found.error_jump);
}

TEST(BisectSearch, TheSizeOfTheErrorSavesRunsOnAFlake) {
  std::map<bool, int> runs;
  for (unsigned seed = 0; seed < 20; ++seed) {
    for (const bool has_figure : {false, true}) {
      MadeHistory history(256, seed);
      history.run = [&](int commit, const Conditions&) {
        const double error = (commit >= 100 ? 1 : 0.01) * std::uniform_real_distribution(0.55, 1.05)(history.random);
        return TestResult{.failure = error > 1 ? "fail" : "",
                          .error = has_figure ? std::optional(error) : std::nullopt};
      };
      runs[has_figure] += history.bisect().runs;
    }
  }
  EXPECT_LT(runs[true], 0.7 * runs[false]);
}

TEST(BisectSearch, VisitsFewerCommitsWhereBuildsAreSlow) {
  std::map<double, std::size_t> steps;
  for (unsigned seed = 0; seed < 10; ++seed) {
    for (const double build_seconds : {0.0, 100.0}) {
      MadeHistory history(64, seed);
      history.build_seconds = build_seconds;
      history.breaks_at(30, 0.2);
      history.bisect();
      steps[build_seconds] += history.steps.size();
    }
  }
  EXPECT_LT(steps[100], 0.6 * steps[0]);
}

}  // namespace
}  // namespace opflake::bisect
