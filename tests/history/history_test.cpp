#include "server/analysis/history/history.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "server/analysis/history/statistics.hpp"
#include "tests/history/pool.hpp"

namespace opflake::analysis {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A row for each machine of the pool and a column for each commit: '.' passed, 'F' failed, 'r' failed and passed on
// retry, 'i' failed for want of infrastructure, ' ' did not run. In `branches`, a letter names a side branch.
struct Chart {
  std::vector<std::string> rows;
  std::string branches;
  Severity severity = Severity::unknown;
  std::int64_t tests = 300;
  std::vector<Setup> setups = test::mixed_pool();
};

HistoryVerdict judge(const Chart& chart, std::optional<FailurePlace> place = {},
                     const std::vector<Bisected>& bisections = {}) {
  Timeline timeline{.setups = chart.setups, .tests = chart.tests};
  std::vector<Observation> observations;
  const int commits = std::ranges::max(chart.rows, {}, &std::string::size).size();
  for (int commit = 0; commit < commits; ++commit) {
    const char branch = commit < std::ssize(chart.branches) ? chart.branches[commit] : ' ';
    timeline.commits.push_back({"c" + std::to_string(commit), branch == ' ' ? "main" : std::string(1, branch)});
    for (int setup = 0; setup < std::ssize(chart.rows); ++setup) {
      const char mark = commit < std::ssize(chart.rows[setup]) ? chart.rows[setup][commit] : ' ';
      const Class own = mark == 'i' ? Class::infrastructure : Class::inconclusive;
      if (mark != ' ') observations.push_back({commit, setup, mark == '.', own, chart.severity});
      if (mark == 'r') observations.push_back({commit, setup, true});
    }
  }
  return judge_history(timeline, observations, place, bisections);
}

TEST(History, OffersOnlyAnOpenOnsetOnTheMainLineForBisection) {
  const auto onset = [](const Chart& chart) {
    const std::optional<Onset> found = judge(chart).to_bisect;
    return found ? std::vector{found->good, found->bad} : std::vector<int>();
  };
  EXPECT_THAT(onset({{"...   FFF"}}), ElementsAre(2, 6));
  EXPECT_THAT(onset({{"....F"}}), ElementsAre(3, 4));
  EXPECT_THAT(onset({{"FFFF"}}), IsEmpty());
  EXPECT_THAT(onset({{"...FFFFF....."}}), IsEmpty());
  EXPECT_THAT(onset({{"....F.F.", "....F.F."}, "    a a"}), IsEmpty());
}

TEST(History, TakesTheCommitThatABisectionFound) {
  const std::vector<Bisected> bisections{{{2, 6}, "untested", {"untested"}, {"A fact."}}};
  const HistoryVerdict found = judge({{"...   FFF"}}, {}, bisections);
  EXPECT_EQ(found.first_bad_commit, "untested");
  EXPECT_THAT(found.verdict.summary, HasSubstr("It broke at commit untested"));
  EXPECT_THAT(found.verdict.evidence, AllOf(Contains("A fact."), Not(Contains(HasSubstr("is one of")))));
  EXPECT_FALSE(found.to_bisect);
  EXPECT_EQ(judge({{"...   F"}}, {}, bisections).first_bad_commit, "untested");
  EXPECT_EQ(judge({{"..........FFF"}}, {}, bisections).first_bad_commit, "c10");
}

TEST(History, PutsAFailureOnOneModelOfALevelDownToThatCpu) {
  const auto model = [](std::string cpu) {
    return analysis::Setup{{.cpu = std::move(cpu), .vendor = "intel", .isa = Isa::avx2}};
  };
  const Verdict verdict =
      judge({.rows = {"......", "FFFFFF", "......"}, .setups = {model("Xeon A"), model("Xeon B"), model("Xeon C")}})
          .verdict;
  EXPECT_EQ(verdict.class_, Class::isa_dependent);
  EXPECT_EQ(verdict.summary, "In CI it fails on Xeon B, and never elsewhere.");
}

TEST(History, NamesTheClassAndTheFirstBadCommit) {
  struct Row {
    std::string name;
    Chart chart;
    Class expected;
    std::string first_bad;
  };
  const std::vector<Row> rows{
      {"old CPUs", {{"FFF", "FFF", "..."}}, Class::isa_dependent},
      {"two commits are too few", {{"FF", "FF", ".."}}, Class::inconclusive},
      {"one machine a commit", {{"F  F  F  F  ", " F  F  F  F ", "  .  .  .  ."}}, Class::isa_dependent},
      {"vendor", {{"....", "....", "....", "FFFF", "FFFF", "...."}}, Class::isa_dependent},
      {"without oneDNN", {{"....", "....", "....", "FFFF", "....", "FFFF"}}, Class::backend_dependent},
      {"one level with oneDNN", {{"......", "......", "FFFFFF", "", "......", "......"}}, Class::isa_dependent},
      {"broke", {{"...FFF"}}, Class::defect, "c3"},
      {"broke everywhere at the last commit", {{"....F", "....F", "....F"}}, Class::defect, "c4"},
      {"broke with a change of machines", {{"      FFFFFF", "      FFFFFF", "......"}}, Class::defect, "c6"},
      {"broke on old CPUs", {{"......FFFF", "......FFFF", ".........."}}, Class::isa_dependent, "c6"},
      {"old CPUs joined the pool", {{"      FFFF", "      FFFF", ".........."}}, Class::isa_dependent},
      {"old CPUs, then all", {{"FFFFFFFFFFFF", "FFFFFFFFFFFF", "........FFFF"}}, Class::defect, "c8"},
      {"flaky, then broke", {{".r...r....FFFFFF", "...r......FFFFFF"}}, Class::defect, "c10"},
      {"broke on unlike machines", {{"..r.....FFFFFF", "..............", "........FFFFFF"}}, Class::defect, "c8"},
      {"stale branches pass", {{"....F.FF.F.FF"}, "  a  b  b c"}, Class::defect, "c4"},
      {"broken branch", {{"....F.F.", "....F.F."}, "    a a"}, Class::defect, "c4"},
      {"branches that each failed once", {{"..F..F..F..F.."}, "  a  b  c  d"}, Class::inconclusive},
      {"passed on retry", {{"..r.."}}, Class::nondeterministic},
      {"scattered", {{"..F......F....", ".....F......F.", ".F......F....."}}, Class::nondeterministic},
      {"failed once", {{"....F..."}}, Class::inconclusive},
      {"failed once, just now", {{".......F"}}, Class::inconclusive},
      {"never passed", {{"FFFFF", "FFFFF"}}, Class::inconclusive},
      {"lost runners", {{"..i..i.", "i......"}}, Class::infrastructure},
      {"lost runners are no cause", {{"iiiiiiF", "iiiiii.", "......."}}, Class::inconclusive},
  };
  for (const Row& row : rows) {
    const HistoryVerdict history = judge(row.chart);
    EXPECT_EQ(name_of(history.verdict.class_), name_of(row.expected)) << row.name << ": " << history.verdict.summary;
    EXPECT_EQ(history.first_bad_commit, row.first_bad) << row.name;
    EXPECT_FALSE(history.fixed) << row.name;
  }
}

TEST(History, AWrongResultOnOldCpusIsIsaDependentAfterThreeCommitsInAnyProject) {
  const HistoryVerdict history = judge({{"FFF", "FFF", "..."}, "", Severity::wrong_result, 100'000});
  const Verdict verdict = with_history({.class_ = Class::defect, .severity = Severity::wrong_result}, history);
  EXPECT_EQ(verdict.class_, Class::isa_dependent);
  EXPECT_THAT(verdict.also, ElementsAre(Class::defect));
  EXPECT_EQ(verdict.severity, Severity::wrong_result);
  EXPECT_EQ(verdict.basis, Basis::history);
  EXPECT_THAT(verdict.summary, HasSubstr("at AVX and AVX2"));
  EXPECT_THAT(verdict.evidence, Contains(HasSubstr("could also be the CPU model,")));
}

TEST(History, ALargerProjectNeedsMoreEvidence) {
  EXPECT_EQ(judge({{"FFF", "", "..."}, "", Severity::rounding, 100'000}).verdict.class_, Class::inconclusive);
  EXPECT_EQ(judge({{"FFFFFFFF", "", "........"}, "", Severity::rounding, 100'000}).verdict.class_,
            Class::isa_dependent);
}

TEST(History, SaysWhatItCannotTellApart) {
  Chart chart{{"FFFF", "...."}};
  chart.setups[0].job = "legacy";
  EXPECT_THAT(judge(chart).verdict.evidence, Contains(HasSubstr("the CPU model or the job")));
  chart.setups[0] = chart.setups[1];
  chart.setups[0].machine.isa = Isa::avx;  // the same CPU under a cap
  EXPECT_THAT(judge(chart).verdict.evidence, Not(Contains(HasSubstr("cannot tell"))));
  EXPECT_THAT(judge({{"    FFFF", "", "...."}}).verdict.evidence, Contains(HasSubstr("changed at the same time")));
}

TEST(History, AHostOrAJobIsNotTakenForItsIsaLevel) {
  Chart chart{{"FFFFFFFF", "........", "........"}};
  chart.setups[0] = chart.setups[1];
  chart.setups[0].job = "debug";
  const Verdict verdict = judge(chart).verdict;
  EXPECT_EQ(verdict.class_, Class::inconclusive);
  EXPECT_THAT(verdict.summary, HasSubstr("in job debug"));
}

TEST(History, WhatOnlyFailuresPrintIsNoCause) {
  // Two machines, each of which is known to use oneDNN only when a failure shows its banner.
  Chart chart{{"  F     F  F     F  F   F    F    F  F  ", ".. ..... .. ..... .. ... .... .... .. ..",
               "     F                     F            ", "..... ..................... ............"}};
  chart.setups[3] = chart.setups[2];
  chart.setups[0] = chart.setups[1];
  chart.setups[1].machine.onednn.reset();
  chart.setups[3].machine.onednn.reset();
  EXPECT_EQ(judge(chart).verdict.class_, Class::nondeterministic);

  // A second pass with oneDNN switched on is another setup.
  chart.rows = {"FFFF", "...."};
  EXPECT_EQ(judge(chart).verdict.class_, Class::inconclusive);
}

TEST(History, SuspectsIncludeCommitsWhereTheTestDidNotRunButNoOtherBranch) {
  const std::string row = "........    FFFFFFFF";
  const HistoryVerdict history = judge({{row, row, row}, "         a"});
  EXPECT_THAT(history.suspects, ElementsAre("c8", "c10", "c11", "c12"));
  EXPECT_EQ(history.first_bad_commit, "c12");
}

TEST(History, KnowsAFix) {
  const HistoryVerdict history = judge({{"....FFFF....", "....FFFF...."}});
  EXPECT_EQ(history.verdict.class_, Class::defect);
  EXPECT_EQ(history.first_bad_commit, "c4");
  EXPECT_TRUE(history.fixed);
}

TEST(History, EachFailureIsJudgedInItsOwnPlace) {
  const Chart flaky{{".r....r...F.F.F.", "...r......F.F.F."}, "          a a a"};
  EXPECT_EQ(judge(flaky, FailurePlace{6, 0}).verdict.class_, Class::nondeterministic);
  EXPECT_EQ(judge(flaky, FailurePlace{14, 0}).first_bad_commit, "c10");

  const Chart old_cpus{{"FFFFFFFFFFFFFFFFFFFF", "FFFFFFFFFFFFFFFFFFFF", "...................F"}};
  EXPECT_EQ(judge(old_cpus).verdict.class_, Class::isa_dependent);
  EXPECT_EQ(judge(old_cpus, FailurePlace{19, 2}).verdict.class_, Class::inconclusive);
}

TEST(History, ABreakIsNotRoundingUnlessTheOutputWasMeasured) {
  const HistoryVerdict history = judge({{"...FFF"}, "", Severity::rounding});
  EXPECT_EQ(history.verdict.severity, Severity::unknown);
  Verdict own{.class_ = Class::tolerance_marginal, .severity = Severity::rounding};
  const Verdict guessed = with_history(own, history);
  EXPECT_EQ(guessed.class_, Class::defect);
  EXPECT_THAT(guessed.also, IsEmpty());
  EXPECT_EQ(guessed.severity, Severity::unknown);

  own.basis = Basis::op_replay;
  own.cleared = true;
  const Verdict measured = with_history(own, history);
  EXPECT_EQ(measured.class_, Class::tolerance_marginal);
  EXPECT_THAT(measured.evidence, Contains(HasSubstr("broke at commit c3")));
}

TEST(History, NeverLowersTheHarmOrClears) {
  EXPECT_TRUE(rc::check([] {
    const auto row = rc::gen::container<std::string>(rc::gen::elementOf(std::string("...FFri ")));
    const Chart chart{*rc::gen::container<std::vector<std::string>>(4, row),
                      *rc::gen::container<std::string>(rc::gen::elementOf(std::string("   ab"))),
                      *rc::gen::elementOf(all_of<Severity>())};
    const Verdict own{.class_ = *rc::gen::elementOf(all_of<Class>()), .severity = chart.severity};
    const Verdict verdict = with_history(own, judge(chart));
    RC_ASSERT(!verdict.cleared);
    RC_ASSERT(verdict.severity == own.severity ||
              (own.severity == Severity::rounding && verdict.severity == Severity::unknown));
  }));
}

TEST(Statistics, AgreeWithTextbookValues) {
  // Fisher's tea tasting, and three strata that each had one chance in three.
  const history::Contrast tea{{3, 1}, {1, 3}};
  EXPECT_NEAR(history::exact_test({&tea, 1}), 17.0 / 70, 1e-12);
  EXPECT_NEAR(history::exact_test(std::vector<history::Contrast>(3, {{2, 0}, {0, 1}})), 1.0 / 27, 1e-12);
  EXPECT_NEAR(history::exact_test(std::vector{tea, tea}), (1 + 2 * 16 + 16 * 16 + 2 * 36) / 4900.0, 1e-12);
  const FailureRate rate = history::failure_rate({10, 90});
  EXPECT_NEAR(rate.low, 0.0552, 1e-4);
  EXPECT_NEAR(rate.high, 0.1744, 1e-4);
}

TEST(History, TracksTheErrorAgainstItsBound) {
  const auto judge_errors = [](const std::vector<double>& errors) {
    Timeline timeline{.setups = test::mixed_pool()};
    std::vector<Observation> observations;
    for (double error : errors) {
      observations.push_back({.commit = static_cast<int>(observations.size()), .passed = false, .over_bound = error});
      timeline.commits.emplace_back();
    }
    return judge_history(timeline, observations);
  };
  EXPECT_THAT(judge_errors({1.1, 1.3, 1.2, 1.9, 2.4, 2.2, 3.5, 4, 4.4}).verdict.evidence,
              Contains(HasSubstr("grown from 1.2 to 4 times")));
  EXPECT_FALSE(judge_errors({1.1, 3, 1.2, 1.9, 2.4, 1.2, 3.5, 1.4, 2}).trend);
  EXPECT_FALSE(judge_errors(std::vector(9, 1.7)).trend);
}

}  // namespace
}  // namespace opflake::analysis
