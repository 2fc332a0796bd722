#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "server/analysis/rerun/harm.hpp"
#include "server/assess/assess.hpp"
#include "storage/json/trial.hpp"

namespace opflake::rerun {
namespace {

using analysis::Shows;
using testing::Contains;
using testing::HasSubstr;

constexpr double kRoundoff = unit_roundoff(Dtype::f32);

// One element of size 1, whose problem passes a roundoff of its input on unchanged.
TrialComparison erring_by(double roundoffs) {
  const double error = roundoffs * kRoundoff;
  return {.dtype = Dtype::f32,
          .size = 1,
          .wrong = 1,
          .rtol = 1e-8,
          .error = error,
          .bound = 1e-8,
          .relative_error = error,
          .stated_error = error,
          .scale = 1,
          .actual = {1 + error},
          .expected = {1},
          .magnitudes = {1},
          .moved_by = 2048,
          .response = {kRoundoff},
          .total_response = {kRoundoff},
          .jitter = {error}};
}

TEST(Floor, AKernelsOwnJitterDoesNotExcuseIt) {
  EXPECT_EQ(measured_harm(erring_by(5)).shows, Shows::rounding);
  EXPECT_EQ(measured_harm(erring_by(30)).shows, Shows::grey_band);
  EXPECT_EQ(measured_harm(erring_by(200)).shows, Shows::lost_digits);
  const Harm unstable = measured_harm(erring_by(2000));
  EXPECT_EQ(unstable.shows, Shows::wrong_result);
  EXPECT_THAT(unstable.reason, HasSubstr("loses 3.0 digits that the problem does not"));
}

TEST(Floor, AnIllConditionedProblemRaisesIt) {
  TrialComparison compared = erring_by(2000);
  compared.response = {1000 * kRoundoff};
  EXPECT_EQ(measured_harm(compared).shows, Shows::rounding);
}

TEST(Floor, ALongSumExcusesOnlyAnErrorThatJitters) {
  TrialComparison compared = erring_by(100);
  compared.response = {kRoundoff / 300};
  compared.inputs = 90'000;
  EXPECT_EQ(measured_harm(compared).shows, Shows::rounding);
  compared.jitter = {kRoundoff};
  EXPECT_EQ(measured_harm(compared).shows, Shows::doubt);
}

TEST(Floor, ALongChainIsNoExcuseForAKernelThatCancels) {
  TrialComparison compared = erring_by(100);
  compared.chain = 10'000;
  EXPECT_EQ(measured_harm(compared).shows, Shows::rounding);
  compared.cancellation = 900;
  EXPECT_EQ(measured_harm(compared).shows, Shows::lost_digits);
}

TEST(Floor, AResponseThatIsDrownedInTheKernelsNoiseDoesNotClear) {
  TrialComparison compared = erring_by(1e5);
  compared.moved_by = 16;
  compared.response = {3e4 * kRoundoff};
  EXPECT_EQ(measured_harm(compared).shows, Shows::rounding);
  compared.jitter = {3e5 * kRoundoff};
  EXPECT_EQ(measured_harm(compared).shows, Shows::doubt);
}

TEST(Floor, ASmallElementHasTheFloorOfTheLargestOnlyInAFactorisationOrUnderAnAbsoluteBound) {
  TrialComparison small = erring_by(1);
  small.actual = {1e-4 + small.error};
  small.expected = small.magnitudes = {1e-4};
  small.response = small.total_response = {1e-4 * kRoundoff};
  EXPECT_EQ(measured_harm(small).shows, Shows::wrong_result);
  TrialComparison factorised = small;
  factorised.order = 4;
  EXPECT_EQ(measured_harm(factorised).shows, Shows::rounding);
  small.atol = 1e-8;
  EXPECT_EQ(measured_harm(small).shows, Shows::rounding);
}

TEST(Floor, WithoutInputsOnlyTheExtremesAreKnown) {
  const auto shown = [](double roundoffs) {
    TrialComparison compared = erring_by(roundoffs);
    compared.response = compared.total_response = compared.jitter = {};
    return measured_harm(compared).shows;
  };
  EXPECT_EQ(shown(3), Shows::rounding);
  EXPECT_EQ(shown(2000), Shows::doubt);
  EXPECT_EQ(shown(1e6), Shows::wrong_result);
}

TEST(Floor, OneElementFarAboveItIsAWrongResult) {
  EXPECT_TRUE(rc::check([] {
    TrialComparison compared = erring_by(*rc::gen::inRange(100, 1'000'000));
    for (int i = *rc::gen::inRange(0, 63); i > 0; --i) {
      compared.actual.push_back(1 + kRoundoff * *rc::gen::inRange(1, 8));
      for (auto* figures :
           {&compared.expected, &compared.magnitudes, &compared.response, &compared.total_response, &compared.jitter}) {
        figures->push_back(figures->front());
      }
    }
    RC_ASSERT(measured_harm(compared).shows >= Shows::lost_digits);
  }));
}

Attempt logged(double error, const std::string& record = "") {
  return {.text = fmt::format("AssertionError: Tensor-likes are not close!\n\nMismatched elements: 1 / 1 (100.0%)\n"
                              "Greatest absolute difference: {0} at index (0,) (up to 0 allowed)\n"
                              "Greatest relative difference: {0} at index (0,) (up to 1e-08 allowed)\n{1}{2}\n",
                              error, record.empty() ? "" : "opflake-record: ", record)};
}

Finding assessed(std::vector<Attempt> attempts) { return assess({"test_op", std::move(attempts)}).finding; }

const TrialComparison kHarmless = erring_by(5);
const Noise kRecord{.protocol = kProtocol, .comparisons = {kHarmless}};

TEST(Records, ClearOnlyTheFailureThatTheyMeasured) {
  const Attempt recorded = logged(kHarmless.error, json::to_text(kRecord));
  const Finding cleared = assessed({recorded});
  EXPECT_TRUE(cleared.verdict.cleared);
  EXPECT_EQ(cleared.error.value().bound, 1e-8);
  EXPECT_THAT(cleared.verdict.evidence, Contains(HasSubstr("29.8 times its bound")));

  EXPECT_FALSE(assessed({recorded, logged(kHarmless.error)}).verdict.cleared);
  for (const Finding& wrong : {assessed({logged(0.5, json::to_text(kRecord))}), assessed({recorded, logged(0.5)}),
                               assessed({{.text = recorded.text + logged(0.5).text}})}) {
    EXPECT_EQ(wrong.verdict.severity, Severity::wrong_result);
    EXPECT_EQ(wrong.error.value().value, 0.5);
    EXPECT_FALSE(wrong.advice);
  }
}

TEST(Records, OfTheFirstVersionAreReadButDoNotClear) {
  const auto record = [](const char* actual) {
    return fmt::format(R"({{"deep":true,"complete":true,"fails_later":false,"comparisons":[{{"dtype":"f32","size":1,)"
                       R"("wrong":1,"error":3e-7,"scale":1,"picks":[0],"actual":[{}],"expected":[1],"index":0,)"
                       R"("must_fail":[],"step_noise":[1e-6],"sum_noise":[1e-6],"wide_error":0}}]}})",
                       actual);
  };
  const Verdict old = assessed({logged(3e-7, record("1.0000003"))}).verdict;
  EXPECT_FALSE(old.cleared);
  EXPECT_THAT(old.evidence, Contains(HasSubstr("Another version of opflake")));
  EXPECT_EQ(assessed({logged(3e-7, record("\"nan\""))}).verdict.severity, Severity::wrong_result);
}

TEST(Records, ThatAreDamagedDoNotClear) {
  Noise uneven = kRecord, late = kRecord;
  uneven.comparisons[0].response = {1, 1};
  late.problem = "the time for measuring ran out";
  for (const std::string& record :
       {json::to_text(uneven), json::to_text(late), json::to_text(kRecord).substr(0, 99), std::string("{}")}) {
    EXPECT_FALSE(assessed({logged(kHarmless.error, record)}).verdict.cleared) << record;
  }
}

TEST(Records, NameAFunctionThatCouldNotBeWatched) {
  const Noise record{.protocol = kProtocol, .unhooked = {"pytest.approx"}};
  EXPECT_THAT(assessed({logged(1e-7, json::to_text(record))}).verdict.evidence,
              Contains(HasSubstr("could not watch pytest.approx")));
}

}  // namespace
}  // namespace opflake::rerun
