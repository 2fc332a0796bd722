#include "server/analysis/rerun/measured.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "server/analysis/log/advice.hpp"
#include "server/analysis/log/pattern.hpp"
#include "server/analysis/rerun/harm.hpp"
#include "server/analysis/trace/claims.hpp"

namespace opflake::rerun {
namespace {

using analysis::Shows;

bool is_measured(const Noise& noise) { return noise.protocol == kProtocol && noise.problem.empty(); }

struct Gravest {
  const TrialComparison* compared = nullptr;
  std::optional<Harm> harm;
};

// The first of the gravest, which is the one that the test's own message is about where they are all alike.
Gravest gravest_in(const Noise& noise) {
  Gravest gravest{noise.comparisons.empty() ? nullptr : &noise.comparisons.front()};
  for (const TrialComparison& compared : noise.comparisons) {
    const std::optional<Harm> harm = is_measured(noise) ? measured_harm(compared) : evident_harm(compared);
    if (harm && (!gravest.harm || harm->shows > gravest.harm->shows)) gravest = {&compared, harm};
  }
  return gravest;
}

void note_gaps(const Noise& noise, std::vector<std::string>& evidence) {
  for (const std::string& name : noise.unhooked)
    evidence.push_back(
        fmt::format("opflake could not watch {} in this version, so it does not measure its failures.", name));
  if (!noise.problem.empty()) {
    evidence.push_back(fmt::format("The failure was not measured: {}.", noise.problem));
  } else if (noise.protocol != kProtocol) {
    evidence.emplace_back("Another version of opflake measured the failure. Run it again to have it cleared.");
  }
}

std::string wrong_elements(const TrialComparison& compared) {
  std::string fact =
      compared.wrong == 1
          ? fmt::format("1 of {} elements is wrong, at flat index {}.", compared.size, compared.first_wrong)
          : fmt::format("{} of {} elements are wrong, between flat indices {} and {}.", compared.wrong, compared.size,
                        compared.first_wrong, compared.last_wrong);
  if (compared.bound > 0 && std::isfinite(compared.error))
    fact += fmt::format(" The worst is off by {:.3g} times its bound.", compared.error / compared.bound);
  return fact;
}

}  // namespace

analysis::Claims claims_of(const Noise& noise, int failure) {
  analysis::Claims claims;
  auto [compared, harm] = gravest_in(noise);
  if (harm) {
    if (compared != &noise.comparisons.front())
      harm->reason = "Past this failure, a later comparison in the test fails too. " + harm->reason;
    claims.push_back({harm->shows, Basis::test_rerun, harm->reason, failure});
  }
  // A trace follows the first failure alone, so it has no say in a later one.
  for (std::size_t later = 1; is_measured(noise) && later < noise.comparisons.size(); ++later) {
    const Shows shows = measured_harm(noise.comparisons[later]).shows;
    if (shows == Shows::grey_band || shows == Shows::lost_digits)
      claims.push_back(
          {shows == Shows::grey_band ? Shows::doubt : Shows::wrong_result, Basis::test_rerun, "", failure});
  }
  if (is_measured(noise) && noise.fails_later)
    claims.push_back({Shows::doubt, Basis::test_rerun, "Past this comparison the test fails in another way.", failure});
  // Of a failure that is judged by its text, a trace shows a fault or nothing.
  const analysis::Claims traced = noise.trace ? trace::claims_of(*noise.trace, failure) : analysis::Claims();
  if (!claims.empty() || std::ranges::count(traced, Shows::faulty_op, &analysis::Claim::shows) > 0)
    claims.insert(claims.end(), traced.begin(), traced.end());
  return claims;
}

// Twice what was seen: as a relative bound where the error follows the magnitude, and else as an absolute one.
Advice advice_for(std::span<const TrialComparison* const> comparisons) {
  double atol = 0, rtol = 0;
  for (const TrialComparison* compared : comparisons) {
    const double relative = compared->relative_error;
    const bool follows_magnitude = relative * compared->scale <= 8 * compared->error && relative < 1;
    atol = std::max({atol, compared->atol, follows_magnitude ? 0 : 2 * compared->error});
    rtol = std::max({rtol, compared->rtol, follows_magnitude ? 2 * relative : 0});
  }
  return analysis::advise_bound(analysis::framework_named(comparisons.front()->syntax), atol, rtol);
}

void describe_measurement(const Noise& noise, Finding& finding) {
  std::vector<std::string>& evidence = finding.verdict.evidence;
  note_gaps(noise, evidence);
  const auto [compared, harm] = gravest_in(noise);
  if (compared == nullptr || compared->structural || (!harm && noise.protocol != kProtocol)) return;
  finding.error = ErrorFigure{compared->error, compared->line != 0 ? std::nullopt : std::optional(compared->bound)};
  if (harm) finding.envelope = harm->envelope;
  finding.shape = compared->shape;
  if (!is_integer(compared->dtype)) finding.dtype = compared->dtype;
  evidence.push_back(wrong_elements(*compared));
  if (noise.comparisons.size() > 1)
    evidence.push_back(fmt::format("When it is made to go on past each failure, the test fails {} comparisons.",
                                   noise.comparisons.size()));
  if (!compared->shown) return;
  finding.tensors = compared->shown;
  if (finding.verdict.severity != Severity::wrong_result) return;
  const double usual = 16 * unit_roundoff(compared->dtype) * compared->scale;
  const TensorSample& shown = *compared->shown;
  if (const auto pattern = analysis::find_pattern(shown.expected, shown.actual, finding.envelope.value_or(usual),
                                                  shown.shape.size() > 1 ? shown.shape.back() : 0)) {
    finding.pattern = pattern->name;
    evidence.push_back(pattern->description);
  }
}

}  // namespace opflake::rerun
