#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "server/analysis/release/gate.hpp"

namespace opflake::analysis {
namespace {

Run green_run(Id id, const std::string& job, std::optional<std::int64_t> attempt = {}, const std::string& ci_run = "") {
  return {.id = id, .job = job, .run = ci_run, .attempt = attempt, .counts = {.total = 5}};
}

Decision decision_of(std::vector<Run> runs, std::vector<FailureFacts> failures = {}) {
  return decide_gate({std::move(runs), std::move(failures), [](Id, TestNumber) { return false; }}, {}).decision;
}

Decision after_lost_runner(Run lost, std::vector<Run> others) {
  lost.counts = {.total = 1, .failed = 1};
  others.push_back(lost);
  return decision_of(others, {{.run = lost.id, .own = {.class_ = Class::infrastructure}}});
}

TEST(GateRules, NeedsAnExecutedTest) {
  EXPECT_EQ(decision_of({}), Decision::pending);
  EXPECT_EQ(decision_of({{.counts = {.total = 3, .skipped = 3}}}), Decision::block);
  EXPECT_EQ(decision_of({green_run(1, "a")}), Decision::pass);
}

TEST(GateRules, WhatWasNotReadBlocks) {
  opflake::Run partial = green_run(1, "a", 1);
  partial.rejected = {{"shard2.xml", "cut short"}};
  EXPECT_EQ(decision_of({partial}), Decision::block);
  EXPECT_EQ(decision_of({partial, green_run(2, "a", 2)}), Decision::pass);
  EXPECT_EQ(decision_of({{.counts = {.total = 3, .failed = 1}}}), Decision::block);
}

TEST(GateRules, AShardIsNotARetry) {
  EXPECT_EQ(after_lost_runner(green_run(1, "a", 1), {green_run(2, "a", 1)}), Decision::block);
  EXPECT_EQ(after_lost_runner(green_run(1, "a", {}, "77"), {green_run(2, "a", {}, "77")}), Decision::block);
  EXPECT_EQ(after_lost_runner(green_run(1, "", {}, "77"), {green_run(2, "", {}, "78")}), Decision::block);
  EXPECT_EQ(after_lost_runner(green_run(1, "a", 2), {green_run(2, "a", 1)}), Decision::block);
  EXPECT_EQ(after_lost_runner(green_run(2, "a", 1), {green_run(1, "a", 2)}), Decision::pass);
  EXPECT_EQ(after_lost_runner(green_run(1, "a", {}, "77"), {green_run(2, "a", {}, "78")}), Decision::pass);
}

template <class Enum>
Enum any_of_enum() {
  return *rc::gen::elementOf(all_of<Enum>());
}

RC_GTEST_PROP(GateRules, OnlyAMeasurementOrARetriedMishapPassesWithoutAPerson, ()) {
  const FailureFacts failure{.run = 1,
                             .recovered = *rc::gen::arbitrary<bool>(),
                             .own = {.rules = *rc::gen::element(0, 0, 1),
                                     .class_ = any_of_enum<Class>(),
                                     .severity = any_of_enum<Severity>(),
                                     .basis = any_of_enum<Basis>(),
                                     .cleared = *rc::gen::arbitrary<bool>()},
                             .pending = *rc::gen::element(false, false, true)};
  const Judgement& own = failure.own;
  RC_PRE(own.class_ != Class::stable);
  if (decision_of({green_run(1, "a", 1), green_run(2, "a", 2)}, {failure}) != Decision::pass) return;
  RC_ASSERT(!failure.pending && own.rules == 0 && own.severity != Severity::wrong_result);
  RC_ASSERT((own.class_ == Class::infrastructure || (own.cleared && own.basis >= Basis::op_replay)));
}

}  // namespace
}  // namespace opflake::analysis
