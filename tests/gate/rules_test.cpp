#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "tests/gate/project.hpp"

namespace opflake::test {
namespace {

using analysis::Decision;

std::vector<TestNumber> tests_from(TestNumber first, TestNumber count) {
  std::vector<TestNumber> tests(count);
  std::iota(tests.begin(), tests.end(), first);
  return tests;
}

Sent green(const std::string& job, std::optional<std::int64_t> attempt = {}, const std::string& ci_run = "") {
  return {{.job = job, .run = ci_run, .attempt = attempt}, tests_from(0, 5)};
}

Sent suite(const std::string& job, TestNumber first, TestNumber count) {
  return {{.job = job}, tests_from(first, count)};
}

Decision decision_of(const std::vector<Sent>& uploads) { return Project().commit(uploads).decision; }

Decision after_mishap(Sent failed, const Sent& other) {
  failed.passed.pop_back();
  failed.failures = {out_of_memory(4)};
  const Decision decision = decision_of({failed, other});
  EXPECT_EQ(decision_of({other, failed}), decision);
  return decision;
}

TEST(GateRules, NeedsAnExecutedTest) {
  EXPECT_EQ(decision_of({}), Decision::pending);
  EXPECT_EQ(decision_of({Sent()}), Decision::block);
  EXPECT_EQ(decision_of({green("a")}), Decision::pass);
}

TEST(GateRules, AShardIsNotARetry) {
  EXPECT_EQ(after_mishap(green("a"), green("a")), Decision::block);
  EXPECT_EQ(after_mishap(green("a", 1), green("a", 1)), Decision::block);
  EXPECT_EQ(after_mishap(green("a", {}, "77"), green("a", {}, "77")), Decision::block);
  EXPECT_EQ(after_mishap(green("", {}, "77"), green("", {}, "78")), Decision::block);
  EXPECT_EQ(after_mishap(green("a", 2), green("a", 1)), Decision::block);
  EXPECT_EQ(after_mishap(green("a", 1), green("b", 2)), Decision::block);
  EXPECT_EQ(after_mishap(green("a", 1), green("a", 2)), Decision::pass);
  EXPECT_EQ(after_mishap(green("a", {}, "99"), green("a", {}, "100")), Decision::pass);
}

TEST(GateRules, TestsMayBeDeletedRenamedAndMoved) {
  Project project;
  project.commit({suite("a", 0, 100), suite("b", 100, 100)});
  EXPECT_EQ(project.commit({suite("a", 0, 50), suite("b", 50, 150)}).decision, Decision::pass);
  EXPECT_EQ(project.commit({suite("a", 300, 50), suite("b", 50, 150)}).decision, Decision::pass);
  const analysis::Gate gate = project.commit({suite("a", 300, 45), suite("b", 50, 150)});
  EXPECT_EQ(gate.decision, Decision::pass);
  EXPECT_EQ(gate.not_run.at(0).tests.members(), tests_from(345, 5));
}

TEST(GateRules, ALossIsNotForgottenByRepetition) {
  Project project;
  project.commit({suite("a", 0, 100)});
  for (int i = 0; i < 3; ++i) EXPECT_EQ(project.commit({suite("a", 0, 89)}).decision, Decision::block);
  EXPECT_EQ(project.commit({suite("a", 0, 90)}).decision, Decision::pass);
}

TEST(GateRules, AShardThatIsStillToComeIsWaitedFor) {
  for (const char* second : {"a", "b"}) {
    Project project;
    project.commit({suite("a", 0, 95), suite(second, 95, 5)});
    EXPECT_EQ(project.commit({suite("a", 0, 50)}).decision, Decision::pending);
    EXPECT_EQ(project.commit({suite("a", 0, 95)}).decision, Decision::pending);
    EXPECT_EQ(project.commit({suite("a", 0, 50), suite(second, 50, 50)}).decision, Decision::pass);
  }
}

TEST(GateRules, OnlyAHabitMakesAJobRequired) {
  Project project;
  Sent nightly = suite("a", 0, 500);
  nightly.run = {.job = "a", .run = "9", .occasional = true};
  project.commit({green("a")});
  project.commit({green("a"), green("trial"), nightly});
  EXPECT_EQ(project.commit({green("a"), green("new"), nightly}).decision, Decision::pass);
  EXPECT_EQ(project.commit({green("a"), green("new")}).decision, Decision::pass);
  EXPECT_EQ(project.commit({green("a")}).decision, Decision::pending);
}

TEST(GateRules, AJobThatBeginsToNameItsWorkflowIsTheSameJob) {
  Project project;
  project.commit({suite("a", 0, 100)});
  Sent named = suite("a", 0, 10);
  named.run.workflow = "CI";
  EXPECT_EQ(project.commit({named}).decision, Decision::block);
  named.passed = tests_from(0, 100);
  EXPECT_EQ(project.commit({named}).decision, Decision::pass);
  EXPECT_THAT(project.commit({green("b")}).waiting,
              testing::ElementsAre("Job a (workflow CI) has not reported any test."));
}

template <class Enum>
Enum any_of_enum() {
  return *rc::gen::elementOf(all_of<Enum>());
}

RC_GTEST_PROP(GateRules, OnlyAMeasurementOrARetriedMishapPassesWithoutAPerson, ()) {
  const FailureFacts failure{.number = 4,
                             .recovered = *rc::gen::arbitrary<bool>(),
                             .own = {.rules = *rc::gen::element(0, 0, 1),
                                     .class_ = any_of_enum<Class>(),
                                     .severity = any_of_enum<Severity>(),
                                     .basis = any_of_enum<Basis>(),
                                     .cleared = *rc::gen::arbitrary<bool>()},
                             .pending = *rc::gen::element(false, false, true)};
  const Judgement& own = failure.own;
  RC_PRE(own.class_ != Class::stable);
  if (decision_of({{{.job = "a"}, {}, {failure}}, green("a", 2)}) != Decision::pass) return;
  RC_ASSERT(!failure.pending && own.rules == 0 && own.severity != Severity::wrong_result);
  RC_ASSERT((own.class_ == Class::infrastructure || (own.cleared && own.basis >= Basis::op_replay)));
}

}  // namespace
}  // namespace opflake::test
