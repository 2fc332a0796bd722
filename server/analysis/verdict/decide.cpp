#include "server/analysis/verdict/decide.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace opflake::analysis {
namespace {

using RankedClaims = std::vector<const Claim*>;

bool is_of_one_failure(const Claim& claim) { return claim.shows >= Shows::infrastructure; }

/// What the claims about one failure come to.
class FailureClaims {
 public:
  void add(Shows shows) { shown_ |= bit(shows); }

  /// Empty for a failure of the infrastructure, which says nothing of the code.
  std::optional<Severity> severity() const {
    if (has(Shows::wrong_result) || has(Shows::faulty_op) || (has(Shows::grey_band) && has(Shows::cancelling_op)) ||
        (has(Shows::lost_digits) && !has_only_sound_ops()) || (has(Shows::looks_wrong) && !is_measured_rounding())) {
      return Severity::wrong_result;
    }
    if (has(Shows::crash)) return Severity::crash;
    if (is_measured_rounding()) return Severity::rounding;
    if (has(Shows::grey_band) || has(Shows::doubt) || has(Shows::lost_digits) || has(Shows::unexplained) ||
        has(Shows::cancelling_op))
      return Severity::unknown;
    if (has(Shows::looks_like_rounding)) return Severity::rounding;
    return has(Shows::infrastructure) ? std::nullopt : std::optional(Severity::unknown);
  }

  bool clears() const { return is_measured_rounding() && severity() == Severity::rounding; }
  bool overrules(Shows shows) const { return clears() && shows < Shows::rounding; }

 private:
  static unsigned bit(Shows shows) { return 1U << static_cast<int>(shows); }
  bool has(Shows shows) const { return (shown_ & bit(shows)) != 0; }

  bool has_only_sound_ops() const { return has(Shows::sound_ops) && !has(Shows::cancelling_op); }

  bool is_measured_rounding() const {
    if (has(Shows::doubt) || has(Shows::lost_digits)) return false;
    return has(Shows::grey_band) ? has_only_sound_ops() : has(Shows::rounding);
  }

  unsigned shown_ = 0;
};

class AllClaims {
 public:
  explicit AllClaims(std::span<const Claim> claims) {
    for (const Claim& claim : claims) {
      if (is_of_one_failure(claim)) failures_[claim.failure].add(claim.shows);
      regressed_ |= claim.shows == Shows::regression;
    }
    cleared_ = !failures_.empty();
    for (const auto& [number, of_failure] : failures_) {
      harm_ = std::max(harm_, of_failure.severity());
      cleared_ &= of_failure.clears();
      guessed_ |= of_failure.severity() == Severity::rounding && !of_failure.clears();
    }
    // A change of the code that no measurement excuses is not known to be harmless, however small its error.
    regressed_ = regressed_ && !cleared_ && !is_infrastructure();
  }

  bool cleared() const { return cleared_; }
  Severity severity() const {
    const Severity harm = harm_.value_or(Severity::unknown);
    return regressed_ ? std::max(harm, Severity::unknown) : harm;
  }

  bool overrules(const Claim& claim) const {
    return is_of_one_failure(claim) && failures_.at(claim.failure).overrules(claim.shows);
  }

  /// The class that the claim supports, given all the others.
  std::optional<Class> class_from(const Claim& claim) const {
    if (is_infrastructure())
      return claim.shows == Shows::infrastructure ? std::optional(Class::infrastructure) : std::nullopt;
    switch (claim.shows) {
      case Shows::passes:
        return Class::stable;
      case Shows::varies:
        // One log's retries say less than a history in which the test has stayed broken.
        return regressed_ && claim.basis < Basis::history ? std::nullopt : std::optional(Class::nondeterministic);
      case Shows::follows_isa:
        return Class::isa_dependent;
      case Shows::follows_backend:
        return Class::backend_dependent;
      case Shows::regression:
        return regressed_ ? std::optional(Class::defect) : std::nullopt;
      default:
        return speaks_for_harm(claim) ? std::optional(class_of_harm()) : std::nullopt;
    }
  }

 private:
  bool is_infrastructure() const { return !failures_.empty() && !harm_; }

  Class class_of_harm() const {
    if (severity() == Severity::rounding) return Class::tolerance_marginal;
    return severity() == Severity::unknown ? Class::inconclusive : Class::defect;
  }

  bool speaks_for_harm(const Claim& claim) const {
    if (failures_.at(claim.failure).severity() != severity() || overrules(claim)) return false;
    switch (claim.shows) {
      case Shows::looks_like_rounding:
        return severity() == Severity::rounding;
      case Shows::rounding:
      case Shows::sound_ops:
        // Where one failure was measured and another was not, the verdict is only as strong as the guess.
        return severity() == Severity::rounding && !guessed_;
      case Shows::unexplained:
      case Shows::grey_band:
      case Shows::doubt:
        return severity() == Severity::unknown;
      case Shows::lost_digits:
        return severity() != Severity::crash;
      case Shows::crash:
        return severity() == Severity::crash;
      default:
        return claim.shows != Shows::infrastructure && severity() == Severity::wrong_result;
    }
  }

  std::map<int, FailureClaims> failures_;
  std::optional<Severity> harm_;
  bool cleared_ = false;
  bool guessed_ = false;
  bool regressed_ = false;
};

// The first of those that support a class speaks for it. Every member is a key, so the claims' own order is lost.
RankedClaims by_weight(std::span<const Claim> claims, const AllClaims& all) {
  RankedClaims ranked;
  for (const Claim& claim : claims) {
    if (!all.overrules(claim)) ranked.push_back(&claim);
  }
  const auto weight = [](const Claim* claim) {
    return std::tuple(claim->basis, !claim->sentence.empty(), claim->shows, std::string_view(claim->sentence),
                      std::string_view(claim->source), claim->failure);
  };
  std::ranges::sort(ranked, std::greater(), weight);
  return ranked;
}

}  // namespace

Verdict decide(std::span<const Claim> claims) {
  const AllClaims all(claims);
  const RankedClaims ranked = by_weight(claims, all);
  std::map<Class, const Claim*> speakers;  // in order of precedence
  Verdict verdict{.severity = all.severity(), .cleared = all.cleared()};
  for (const Claim* claim : ranked) {
    const std::optional<Class> supported = all.class_from(*claim);
    if (supported) speakers.try_emplace(*supported, claim);
    if (supported == Class::nondeterministic && verdict.source.empty()) verdict.source = claim->source;
  }
  if (std::ranges::any_of(claims, is_of_one_failure)) speakers.erase(Class::stable);

  if (!speakers.empty()) {
    const auto& [first, speaker] = *speakers.begin();
    verdict.class_ = first;
    verdict.basis = speaker->basis;
    verdict.summary = speaker->sentence;
  }
  for (const auto& [other, speaker] : speakers) {
    if (other != verdict.class_ && other < Class::inconclusive) verdict.also.push_back(other);
  }
  // A clearance rests on its measurement, and a guess of rounding must not borrow the basis of an experiment.
  const auto rounding = speakers.find(Class::tolerance_marginal);
  if (rounding != speakers.end() && (verdict.cleared || verdict.basis > Basis::history))
    verdict.basis = rounding->second->basis;

  std::set<std::string_view> said{"", verdict.summary};
  for (const Claim* claim : ranked) {
    if (said.insert(claim->sentence).second) verdict.evidence.push_back(claim->sentence);
  }
  return verdict;
}

void decide_into(Verdict& verdict, std::span<const Claim> claims) {
  Verdict before = std::exchange(verdict, decide(claims));
  if (verdict.summary.empty()) verdict.summary = std::move(before.summary);
  std::erase(verdict.evidence, verdict.summary);
  std::ranges::move(before.evidence, std::back_inserter(verdict.evidence));
  verdict.next_step = std::move(before.next_step);
}

void decide_into(Finding& finding, std::span<const Claim> claims) {
  decide_into(finding.verdict, claims);
  if (finding.verdict.severity != Severity::rounding) finding.advice.reset();
}

}  // namespace opflake::analysis
