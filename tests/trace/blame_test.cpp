#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "server/analysis/trace/claims.hpp"
#include "server/analysis/trace/parting.hpp"
#include "server/analysis/verdict/decide.hpp"

namespace opflake::trace {
namespace {

using analysis::Shows;
using testing::Contains;
using testing::HasSubstr;

const Recheck kFailed{.error = 1e-3, .bits = "failed"};
const Recheck kHolds{.held = true, .error = 1e-6, .bits = "holds"};
const Recheck kBarelyChanged{.error = 9e-4, .bits = "changed"};

Suspect suspect(std::string op, OpFault fault, double floors, Recheck repaired) {
  return {{.op = std::move(op), .file = "/src/model.py", .line = 7, .fault = fault, .floors = floors},
          std::move(repaired)};
}

Trace trace_with(std::vector<Suspect> suspects) {
  return {.version = kVersion, .ops = 9, .suspects = std::move(suspects), .failed = kFailed, .traced = kFailed};
}

Trace sound_trace() {
  Trace trace = trace_with({});
  trace.series = {{.op = "aten.mm", .floors = 1.5, .amplification = 1}};
  trace.widened = kHolds;
  return trace;
}

// The finding of a failure of which its floor shows `measured`.
Finding judged(const Trace& trace, Shows measured) {
  analysis::Claims claims = claims_of(trace, 0);
  claims.push_back({measured, Basis::test_rerun, "The floor."});
  Finding finding{.verdict = analysis::decide(claims)};
  show_traces({&trace}, finding);
  return finding;
}

TEST(Blame, AConfirmedOpOutweighsTheFloorOfTheWholeModel) {
  for (const OpFault fault : {OpFault::own_error, OpFault::cancellation}) {
    const Finding finding = judged(trace_with({suspect("aten.sub", fault, 300, kHolds)}), Shows::rounding);
    EXPECT_EQ(finding.verdict.class_, Class::defect);
    EXPECT_THAT(finding.verdict.summary, HasSubstr("aten.sub at model.py:7"));
    EXPECT_TRUE(finding.culprit.value().confirmed);
  }
}

TEST(Blame, GivesAnOpsErrorInRoundFigures) {
  const Finding finding = judged(trace_with({suspect("aten.mm", OpFault::own_error, 2063.7, kHolds)}), Shows::rounding);
  EXPECT_THAT(finding.verdict.summary, HasSubstr("errs 2,100 times as much"));
}

TEST(Blame, TheWorstOpIsNotNamedIfItDoesNotReachTheComparison) {
  const Trace trace = trace_with(
      {suspect("aten.exp", OpFault::own_error, 1e6, kFailed), suspect("aten.mm", OpFault::own_error, 50, kHolds)});
  EXPECT_EQ(judged(trace, Shows::grey_band).culprit.value().op, "aten.mm");
  const Finding alone = judged(trace_with({trace.suspects[0]}), Shows::rounding);
  EXPECT_TRUE(alone.verdict.cleared);
  EXPECT_FALSE(alone.culprit);
}

TEST(Blame, AFaultyOpThatIsNotWhyTheTestFailsStillKeepsItFromBeingCleared) {
  const Finding finding =
      judged(trace_with({suspect("aten.mm", OpFault::own_error, 50, kBarelyChanged)}), Shows::rounding);
  EXPECT_EQ(finding.verdict.class_, Class::inconclusive);
  EXPECT_FALSE(finding.culprit.value().confirmed);
}

TEST(Blame, CallsThatOnlyTogetherExplainTheFailureAreConfirmedTogether) {
  Trace trace = trace_with({suspect("aten.mm", OpFault::own_error, 50, kBarelyChanged),
                            suspect("aten.bmm", OpFault::own_error, 40, {.error = 5e-4, .bits = "less"})});
  trace.together = kHolds;
  const Finding finding = judged(trace, Shows::grey_band);
  EXPECT_EQ(finding.verdict.class_, Class::defect);
  EXPECT_EQ(finding.culprit.value().op, "aten.bmm");
  EXPECT_THAT(finding.verdict.evidence, Contains(HasSubstr("every faulty op")));
}

TEST(Blame, ACancellationThatTheProblemHasTooIsNoFault) {
  const Suspect inherent = suspect("aten.sub", OpFault::cancellation, 0.5, kHolds);
  const Suspect slight = suspect("aten.sub", OpFault::cancellation, 20, {.held = true, .error = 9e-4});
  for (const Suspect& one : {inherent, slight}) {
    const Finding finding = judged(trace_with({one}), Shows::rounding);
    EXPECT_TRUE(finding.verdict.cleared);
    EXPECT_FALSE(finding.culprit);
  }
}

TEST(Blame, AMismatchIsNamedOnlyForAResultThatIsKnownToBeWrong) {
  const Trace trace = trace_with({suspect("mylib.fused", OpFault::mismatch, 300, kHolds)});
  EXPECT_EQ(judged(trace, Shows::wrong_result).culprit.value().op, "mylib.fused");
  EXPECT_FALSE(judged(trace, Shows::grey_band).culprit);
  EXPECT_TRUE(judged(trace, Shows::rounding).verdict.cleared);
}

TEST(Blame, TheFirstRaceIsNamedEvenIfTheTracedRunPasses) {
  Trace trace = trace_with(
      {suspect("aten.index_put_", OpFault::race, 2, kHolds), suspect("aten.scatter_add", OpFault::race, 3, kHolds)});
  trace.traced = kHolds;
  const Finding finding = judged(trace, Shows::rounding);
  EXPECT_EQ(finding.verdict.class_, Class::nondeterministic);
  EXPECT_EQ(finding.culprit.value().op, "aten.index_put_");
  trace.suspects[0].call.floors = 1e4;
  EXPECT_EQ(judged(trace, Shows::rounding).verdict.severity, Severity::wrong_result);
}

TEST(Blame, SoundOpsSettleTheGreyBandAndNothingElse) {
  EXPECT_TRUE(judged(sound_trace(), Shows::grey_band).verdict.cleared);
  EXPECT_FALSE(judged(sound_trace(), Shows::doubt).verdict.cleared);
  EXPECT_EQ(judged(sound_trace(), Shows::wrong_result).verdict.severity, Severity::wrong_result);
}

TEST(Blame, ATraceWithAGapSettlesNothing) {
  const std::vector<void (*)(Trace&)> gaps{
      [](Trace& trace) { trace.problem = "Only its first ops were measured."; },
      [](Trace& trace) { trace.compiled = true; },
      [](Trace& trace) { trace.version += 1; },
      [](Trace& trace) { trace.traced = kHolds; },
      [](Trace& trace) { trace.widened = kBarelyChanged; },
      [](Trace& trace) { trace.widened.reset(); },
      [](Trace& trace) { trace.series[0].amplification = 500; },
      [](Trace& trace) { trace.series[0].floors = NAN; },
      [](Trace& trace) {
        trace.series.push_back({.op = "aten.sub", .line = 7, .amplification = 500});
        trace.suspects = {suspect("aten.sub", OpFault::cancellation, 0, kFailed)};
      },
  };
  for (const auto& open : gaps) {
    Trace trace = sound_trace();
    open(trace);
    EXPECT_EQ(judged(trace, Shows::grey_band).verdict.class_, Class::inconclusive) << &open - gaps.data();
  }
}

TEST(Blame, SaysWhenTracingChangesTheOutcome) {
  Trace trace = trace_with({suspect("aten.mm", OpFault::own_error, 50, kHolds)});
  trace.traced = kHolds;
  trace.untraced = kFailed;
  const Finding finding = judged(trace, Shows::grey_band);
  EXPECT_FALSE(finding.culprit);
  EXPECT_THAT(finding.verdict.evidence, Contains(HasSubstr("Tracing changes the outcome")));
}

RC_GTEST_PROP(Blame, NoOtherSuspectHidesAFaultyOpThatReachesTheComparison, ()) {
  const auto repair = rc::gen::element(kHolds, kBarelyChanged, Recheck{.error = 1}, Recheck{.error = NAN}, Recheck{});
  Trace trace = sound_trace();
  for (int left = *rc::gen::inRange(0, 5); left > 0; --left) {
    const OpFault fault = *rc::gen::element(OpFault::own_error, OpFault::cancellation, OpFault::overflow,
                                            OpFault::narrowing, OpFault::race);
    trace.suspects.push_back(suspect("aten.add", fault, *rc::gen::element(0.0, 5.0, 500.0), *repair));
  }
  trace.suspects.insert(trace.suspects.begin() + *rc::gen::inRange<int>(0, std::ssize(trace.suspects) + 1),
                        suspect("aten.mm", OpFault::own_error, 50, *repair));
  RC_ASSERT(!judged(trace, *rc::gen::element(Shows::rounding, Shows::grey_band)).verdict.cleared);
}

TEST(Parting, NamesTheFirstOpWhoseBitsDifferAndByHowMuch) {
  const Fingerprint same{"aten.relu", "/src/model.py:3", "a"};
  const std::vector<Fingerprint> one{same, {"aten.mm", "/src/model.py:4", "b", {1, 2}, 10}, {"aten.exp", "", "c"}};
  const std::vector<Fingerprint> other{same, {"aten.mm", "", "d", {1 + 2e-6, 2 - 2e-6}, 10}, {"aten.exp", "", "e"}};
  EXPECT_EQ(
      first_parting({"haswell", one}, {"ivybridge", other}),
      "Its ops as haswell and as ivybridge first differ at model.py:4, in aten.mm, by about 2e-07 of its result.");
  EXPECT_EQ(first_parting({"haswell", one}, {"zen2", one}), "");
}

}  // namespace
}  // namespace opflake::trace
