#include "server/analysis/log/weigh.hpp"

#include <algorithm>

#include "server/analysis/log/pattern.hpp"
#include "server/analysis/log/rules.hpp"

namespace opflake::analysis {
namespace {

bool impossible_rule(Hearing& hearing) {
  const PrintedTensor& expected = hearing.comparison.expected;
  const PrintedTensor& actual = hearing.comparison.actual;
  if (hearing.found.non_finite) {
    hearing.result.pattern = "non-finite";
    return hearing.decide(Size::wrong, "One side is NaN or infinite, which no bound can cover.");
  }
  const bool sizes_differ = expected.complete && actual.complete && expected.values.size() != actual.values.size() &&
                            std::min(expected.values.size(), actual.values.size()) > 1;
  return (sizes_differ || hearing.comparison.misshapen) &&
         hearing.decide(Size::wrong, "The two sides have different shapes.");
}

// PyTorch prints no values, but does say where the worst one is.
std::optional<Pattern> tail_by_index(const Comparison& comparison, const Measure& found) {
  if (comparison.index.size() != 1 || !comparison.total || !comparison.mismatched || !found.rare) return std::nullopt;
  const std::int64_t total = *comparison.total;
  if (*comparison.mismatched >= 64 || comparison.index.front() < total - *comparison.mismatched || total % 16 == 0)
    return std::nullopt;
  return Pattern{"tail", fmt::format("The error is at the very end of {} elements, past the last full vector.", total)};
}

bool pattern_rule(Hearing& hearing) {
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  const PrintedTensor& expected = comparison.expected;
  const double noise = found.resolution + found.allowance() * found.scale;
  const bool whole = expected.complete && comparison.actual.complete;
  const std::size_t row = whole && !expected.shape.empty() ? expected.shape.back() : 0;
  const auto shown = find_pattern(expected.values, comparison.actual.values, noise, row);
  const auto pattern = shown && (whole || shown->name != "tail") ? shown : tail_by_index(comparison, found);
  if (!pattern) return false;
  result.pattern = pattern->name;
  // A sum that drifts one way scales or shifts all alike, and one element is a tail by chance: size decides those.
  const bool structural = pattern->name == "constant" || pattern->name == "never-written" ||
                          pattern->name == "permutation" || pattern->name == "saturation";
  // A narrower type that the log does not name can round small differences away.
  const bool narrowed = found.dtype == Dtype::f64 && found.error < 0x1p-17 * found.scale;
  if (!structural || narrowed || evidence.op_kind == OpKind::selecting || !(found.error > noise)) {
    result.facts.push_back(pattern->description);
    return false;
  }
  hearing.note("The greatest difference is {:.3g}; {} rounding explains {:.2g}.", *found.error, hearing.dtype(), noise);
  return hearing.decide(Size::wrong, "{}", pattern->description);
}

bool unmeasured_rule(Hearing& hearing) {
  const Measure& found = hearing.found;
  return (!found.error || (found.error == 0 && found.resolution == 0)) &&
         hearing.decide(Size::unclear, "The log does not show how far apart the values are.");
}

bool integer_rule(Hearing& hearing) {
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  if (evidence.op_kind == OpKind::selecting && (is_integer(found.dtype) || comparison.integers)) {
    return hearing.decide(Size::unclear,
                          "Another index was chosen, which a near tie can cause as well as a wrong result.");
  }
  if (!is_integer(found.dtype)) return false;
  const double error = *found.error;
  if (error != std::floor(error)) {
    // Dequantised values, whose step the log does not give.
    if (error >= kGross * found.generous_scale && !found.within(kNearBound / 2)) {
      return hearing.decide(Size::wrong, "An error of {:.4g} is too large for one step of {} quantisation.", error,
                            hearing.dtype());
    }
    return hearing.decide(Size::unclear, "An error of {:.4g} may or may not be one step of {} quantisation.", error,
                          hearing.dtype());
  }
  if (error <= 1 || found.within(2)) {
    return hearing.decide(Size::unclear,
                          "Integers differ by {:.0f}, which a value rounded the other way can cause as well as a bug.",
                          error);
  }
  return hearing.decide(Size::wrong, "Integers differ by {:.0f}, which rounding cannot cause.", error);
}

// Why an error that is small against the tensor's scale is still not rounding, or nothing.
std::string objection(const Hearing& hearing) {
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  if (evidence.op_kind == OpKind::exact && !hearing.may_be_narrower() && !found.half() &&
      found.error > 2 * found.unit() * found.scale) {
    return fmt::format("{} only moves values and should not round at all", evidence.op);
  }
  if (!evidence.cancels && !found.half() && comparison.relative > 16 * found.allowance() &&
      !(found.rare && found.within(kNearBound))) {
    return fmt::format("one element is off by {:.2g} of itself, and {} has no cancellation to explain that",
                       *comparison.relative, evidence.op);
  }
  const std::vector<ElementPair> elements = shown_elements(comparison);
  std::vector<double> sizes;
  std::size_t larger = 0;
  std::size_t smaller = 0;
  for (const auto& [expected, actual] : std::span(elements).subspan(comparison.pairs.size())) {
    if (expected != 0 && std::isfinite(expected)) sizes.push_back(std::abs(expected));
  }
  // The listed elements are among the tensors' too, and must not count twice.
  constexpr std::size_t kFewestLeaning = 5;
  const std::size_t listed = comparison.pairs.size();
  for (const auto& [expected, actual] :
       listed >= kFewestLeaning ? std::span(elements).first(listed) : std::span(elements).subspan(listed)) {
    if (distance(expected, actual) > 2 * found.resolution) ++(std::abs(actual) > std::abs(expected) ? larger : smaller);
  }
  if (larger + smaller >= kFewestLeaning && std::min(larger, smaller) == 0 &&
      evidence.op_kind != OpKind::accumulating && found.half()) {
    return fmt::format("one side is nearer zero in all {} differences, as if it were truncated and not rounded",
                       larger + smaller);
  }
  // The largest error may be the rounding of a huge element, and hide a wrong small one.
  std::ranges::sort(sizes);
  const double typical =
      sizes.empty() ? found.credited_scale : std::min(found.credited_scale, 64 * sizes[(sizes.size() - 1) / 2]);
  for (const auto& [expected, actual] : elements) {
    const double allowed = found.resolution + found.allowance() * std::max(typical, std::abs(expected));
    if (distance(expected, actual) > std::max(allowed, 0x1p-126) && found.scale_seen &&
        typical < found.credited_scale) {
      return fmt::format("one element is {:.6g} in place of {:.6g}", actual, expected);
    }
  }
  return "";
}

// A surrogate's sizes are made up unless oneDNN described the call, and only then can it overrule the rule of thumb.
bool surrogate_rule(Hearing& hearing) {
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  if (!surrogate || !(surrogate->scale > 0) || !(surrogate->envelope > 0)) return false;
  const double share = surrogate->envelope / surrogate->scale;
  hearing.note("On made-up inputs, rounding moves {} by up to {:.2g} of its output's scale.", evidence.op, share);
  if (!surrogate->same_problem || found.partial || evidence.reduced_precision || found.half()) return false;
  const double error = *found.error;
  const double implied = static_cast<double>(comparison.total.value_or(1)) * found.value.value_or(0);
  const double measured =
      share * (found.scale_seen ? found.scale : std::max(found.scale, std::min(surrogate->scale, implied)));
  const double usual = found.allowance() * found.credited_scale;
  if (error > usual && error <= measured && result.pattern.empty() && objection(hearing).empty()) {
    result.envelope = measured;
    return hearing.decide(Size::rounding,
                          "The error of {:.3g} is within what rounding does to this {} on made-up inputs ({:.2g}).",
                          error, evidence.op, measured);
  }
  if (error <= usual && error > 8 * measured && found.scale_seen) {
    result.envelope = measured;
    return hearing.decide(
        Size::unclear,
        "The error of {:.3g} is small, but {:.0f} times what rounding does to this {} on made-up inputs.", error,
        error / measured, evidence.op);
  }
  return false;
}

bool rounding_rule(Hearing& hearing) {
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  const double error = *found.error;
  const double scale = found.credited_scale;
  const double smallest = found.dtype == Dtype::f16                         ? 0x1p-24
                          : found.dtype == Dtype::f64 || !found.dtype_known ? 0x1p-1074
                                                                            : 0x1p-149;
  const double envelope = std::max(found.allowance() * scale, 2 * smallest);
  result.envelope = envelope;
  if (!found.dtype_known) hearing.note("The log names no dtype, so f32 is assumed.");
  if (scale > 0) {
    hearing.note(
        "The values reach {}{:.3g}, so the error is {:.3g} {} roundings of the largest; up to {:.0f} are plausible.",
        scale > found.scale ? "an estimated " : "", scale, error / scale / found.unit(), hearing.dtype(), found.steps);
  }
  const bool small = error + (comparison.error || !comparison.pairs.empty() ? 0 : found.resolution) <= envelope;
  // An ill-conditioned problem loses digits in f64 too; its worst elements then just cross a bound that suited the
  // rest.
  const bool grazing =
      found.share && *found.share <= 0.01 && found.within(1.5) && error <= 512 * unit_roundoff(Dtype::f32) * scale;
  if (found.partial || (!small && !grazing)) return false;
  if (const std::string reason = objection(hearing); !reason.empty()) {
    return hearing.decide(Size::unclear, "The error of {:.3g} is small, but {}.", error, reason);
  }
  if (!small) {
    return hearing.decide(Size::rounding,
                          "A few elements pass the bound by {:.2g}%, and still agree to {:.1g} of the scale.",
                          100 * std::max(*found.over_bound - 1, 0.0), error / scale);
  }
  if (error == 0)
    return hearing.decide(Size::rounding, "The two sides agree in every printed digit, to within {:.2g}.",
                          found.resolution);
  return hearing.decide(Size::rounding,
                        "The error of {:.3g} is within {} rounding ({:.2g}), so the bound is too tight.", error,
                        hearing.dtype(), envelope);
}

bool too_large(const Hearing& hearing, double error) {
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  const double relative = error / found.generous_scale;
  if (error <= 0 || !(relative > 4 * found.allowance())) return false;
  const bool near = found.within(kNearBound);
  const bool single_step = evidence.op_kind == OpKind::elementwise || evidence.op_kind == OpKind::exact;
  // A kernel may keep its sums in the half type itself.
  if (found.half() && !single_step && relative < (found.dtype == Dtype::bf16 ? 2.5 : 1) * kGross) return false;
  if (relative >= kGross) {
    // A loose bound that is barely missed says that the test expects errors of this size.
    return found.scale_seen || !(found.rare ? found.within(kNearBound / 2) : found.within(2) && relative < 0.5);
  }
  if (near && !found.widespread && result.pattern != "tail") return false;
  if (evidence.reduced_precision) return relative > 16 * kHalfPrecision;
  if (!found.dtype_known) return relative > (found.over_bound > kFarFromBound ? 1 : 16) * kHalfPrecision;
  // No sum is there to amplify an error, and no library narrows such an op by itself.

  if (single_step && found.widespread && relative > 1024 * unit_roundoff(Dtype::f32)) return true;
  return relative > (found.dtype == Dtype::f64 ? kHalfPrecision / 16 : kHalfPrecision);
}

bool excess_rule(Hearing& hearing) {
  const Measure& found = hearing.found;
  const double error = *found.error;
  const double surely = error - (hearing.comparison.error ? 0 : found.resolution);
  if (too_large(hearing, surely)) {
    const std::string values = found.scale_seen ? fmt::format(", on values up to {:.3g},", found.scale) : "";
    return hearing.decide(Size::wrong, "The error of {:.4g}{} is far beyond {} rounding.", error, values,
                          hearing.dtype());
  }
  if (surely <= hearing.result.envelope)
    return hearing.decide(Size::unclear, "The log does not show the error: the values that it prints agree.");
  return hearing.decide(Size::unclear,
                        "The error of {:.3g} is more than plain {} rounding; a narrower type, larger values or an "
                        "ill-conditioned input could explain it, and so could a bug.",
                        error, hearing.dtype());
}

// The first that decides is the verdict, and the last always does.
constexpr Rule* kRules[] = {impossible_rule, gradient_rule, ulp_rule,       bare_figure_rule, unmeasured_rule,
                            pattern_rule,    integer_rule,  surrogate_rule, rounding_rule,    excess_rule};

}  // namespace

Weighing weigh(const Comparison& comparison, const Evidence& evidence, const std::optional<Surrogate>& surrogate) {
  Weighing result{.measure = measure(comparison, evidence)};
  Hearing hearing{comparison, evidence, surrogate, result.measure, result};
  if (comparison.mismatched && comparison.total)
    hearing.note("{} of {} elements fail.", *comparison.mismatched, *comparison.total);
  for (Rule* rule : kRules) {
    if (rule(hearing)) break;
  }
  return result;
}

}  // namespace opflake::analysis
