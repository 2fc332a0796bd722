#include "server/analysis/verdict/decide.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace opflake::analysis {
namespace {

using testing::ElementsAre;
using enum Shows;

constexpr int kKinds = static_cast<int>(faulty_op) + 1;

Verdict decided(const Claims& claims) { return decide(claims); }

// Draws small sets, since in a large one some claim of a wrong result always decides.
void for_random_claims(const std::function<void(Claims, std::mt19937&)>& check) {
  std::mt19937 random(1);
  for (int round = 0; round < 10'000 && !testing::Test::HasFailure(); ++round) {
    Claims claims(1 + random() % 5);
    for (Claim& claim : claims) {
      claim = {static_cast<Shows>(random() % 3 == 0 ? static_cast<int>(rounding) : random() % kKinds),
               static_cast<Basis>(random() % 5), std::string(random() % 2, static_cast<char>('a' + random() % 3)),
               static_cast<int>(random() % 2), random() % 2 == 0 ? "inputs" : "threads"};
    }
    SCOPED_TRACE(round);
    check(claims, random);
  }
}

auto ruling_of(const Verdict& verdict) {
  return std::tuple(verdict.class_, verdict.also, verdict.severity, verdict.cleared);
}

bool is_harmless(const Verdict& verdict) {
  return verdict.severity == Severity::rounding || verdict.class_ == Class::infrastructure ||
         verdict.class_ == Class::stable;
}

TEST(Decide, TheOrderOfClaimsNeverMatters) {
  for_random_claims([](Claims claims, std::mt19937& random) {
    const Verdict one = decide(claims);
    std::ranges::shuffle(claims, random);
    const Verdict other = decide(claims);
    EXPECT_EQ(ruling_of(one), ruling_of(other));
    EXPECT_EQ(std::tie(one.basis, one.summary, one.evidence, one.source),
              std::tie(other.basis, other.summary, other.evidence, other.source));
  });
}

TEST(Decide, MoreEvidenceOfHarmIsNeverMilder) {
  for_random_claims([](Claims claims, std::mt19937& random) {
    const Verdict before = decide(claims);
    claims.emplace_back();
    for (const Shows harm :
         {regression, unexplained, looks_wrong, doubt, crash, lost_digits, wrong_result, cancelling_op, faulty_op}) {
      claims.back() = {harm, static_cast<Basis>(random() % 5), "", static_cast<int>(random() % 3)};
      const Verdict after = decide(claims);
      EXPECT_GE(after.severity, before.severity);
      EXPECT_LE(after.cleared, before.cleared);
      EXPECT_LE(is_harmless(after), is_harmless(before));
    }
  });
}

TEST(Decide, NothingIsClearedWithoutAMeasurementOfEveryFailure) {
  int cleared = 0;
  for_random_claims([&](const Claims& claims, std::mt19937&) {
    const Verdict verdict = decide(claims);
    if (!verdict.cleared) return;
    ++cleared;
    EXPECT_EQ(verdict.severity, Severity::rounding);
    for (const Claim& claim : claims) {
      EXPECT_THAT(claim.shows, testing::Not(testing::AnyOf(doubt, crash, lost_digits, wrong_result, faulty_op)));
      EXPECT_TRUE(claim.shows < infrastructure || std::ranges::any_of(
                                                      claims,
                                                      [&](const Claim& other) {
                                                        return other.failure == claim.failure &&
                                                               (other.shows == rounding || other.shows == grey_band);
                                                      }));
    }
  });
  EXPECT_GT(cleared, 1000);
}

TEST(Decide, AVerdictThatIsRestatedStaysTheSame) {
  for_random_claims([](const Claims& claims, std::mt19937&) {
    const Verdict verdict = decide(claims);
    // A verdict has one basis for all its classes, which cannot say that both of these come from history.
    if (verdict.class_ == Class::nondeterministic && verdict.basis < Basis::history) return;
    EXPECT_EQ(ruling_of(decide(claims_of(verdict))), ruling_of(verdict));
  });
}

TEST(Decide, CausesStandBeforeTheHarm) {
  const Verdict verdict = decided({{wrong_result, Basis::op_replay, "It saturates."},
                                   {follows_backend, Basis::op_replay},
                                   {follows_isa, Basis::history, "It fails on AVX2."}});
  EXPECT_EQ(verdict.class_, Class::isa_dependent);
  EXPECT_THAT(verdict.also, ElementsAre(Class::backend_dependent, Class::defect));
  EXPECT_EQ(verdict.summary, "It fails on AVX2.");
  EXPECT_THAT(verdict.evidence, ElementsAre("It saturates."));
}

TEST(Decide, AMeasurementOverrulesOnlyAGuessAboutTheSameFailure) {
  EXPECT_TRUE(decided({{looks_wrong}, {rounding, Basis::test_rerun}}).cleared);
  EXPECT_EQ(decided({{looks_wrong, Basis::log, "", 1}, {rounding, Basis::test_rerun}}).severity,
            Severity::wrong_result);
  EXPECT_EQ(decided({{wrong_result}, {rounding, Basis::test_rerun}}).severity, Severity::wrong_result);
  const Verdict half = decided({{looks_like_rounding, Basis::log, "", 1}, {rounding, Basis::test_rerun}});
  EXPECT_EQ(std::tuple(half.severity, half.basis, half.cleared), std::tuple(Severity::rounding, Basis::log, false));
}

TEST(Decide, TheOpsSettleTheGreyBandAndNothingElse) {
  EXPECT_EQ(decided({{grey_band}}).class_, Class::inconclusive);
  EXPECT_TRUE(decided({{grey_band}, {sound_ops}}).cleared);
  EXPECT_EQ(decided({{grey_band}, {cancelling_op}}).severity, Severity::wrong_result);
  EXPECT_TRUE(decided({{rounding}, {cancelling_op}}).cleared);
  EXPECT_EQ(decided({{rounding}, {faulty_op}}).severity, Severity::wrong_result);
  EXPECT_FALSE(decided({{doubt}, {sound_ops}}).cleared);
  EXPECT_EQ(decided({{lost_digits}}).severity, Severity::wrong_result);
  EXPECT_EQ(decided({{lost_digits}, {sound_ops}}).class_, Class::inconclusive);
  EXPECT_FALSE(decided({{sound_ops}}).cleared);
}

TEST(Decide, OnlyRoundingKeepsItsAdvice) {
  Finding finding{.advice = Advice{}};
  decide_into(finding, Claims{{looks_like_rounding}});
  EXPECT_TRUE(finding.advice);
  decide_into(finding, Claims{{looks_like_rounding}, {regression, Basis::history}});
  EXPECT_FALSE(finding.advice);
}

}  // namespace
}  // namespace opflake::analysis
