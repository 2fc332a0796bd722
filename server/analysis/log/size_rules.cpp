// Rules that weigh an absolute error against what rounding can do.

#include <algorithm>
#include <limits>

#include "server/analysis/log/rules.hpp"

namespace opflake::analysis {
namespace {

std::string rounds_needlessly(const Hearing& hearing) {
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  if (found.half()) return "";
  if (evidence.op_kind == OpKind::exact && !hearing.may_be_narrower() && found.error > 2 * found.unit() * found.scale)
    return fmt::format("{} only moves values and should not round at all", evidence.op);
  if (!evidence.cancels && comparison.relative > 16 * found.allowance() && !(found.rare && found.within(kNearBound))) {
    return fmt::format("one element is off by {:.2g} of itself, and {} has no cancellation to explain that",
                       *comparison.relative, evidence.op);
  }
  return "";
}

std::string leans_one_way(const Hearing& hearing) {
  constexpr std::size_t kFewestLeaning = 5;
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  if (!found.half() || evidence.op_kind == OpKind::accumulating) return "";
  // The listed elements are among the tensors' too, and must not count twice.
  const std::vector<ElementPair> elements =
      comparison.pairs.size() >= kFewestLeaning ? comparison.pairs : tensor_elements(comparison);
  std::size_t larger = 0;
  std::size_t smaller = 0;
  for (const auto& [expected, actual] : elements) {
    if (distance(expected, actual) > 2 * found.resolution) ++(std::abs(actual) > std::abs(expected) ? larger : smaller);
  }
  if (larger + smaller < kFewestLeaning || std::min(larger, smaller) > 0) return "";
  return fmt::format("one side is nearer zero in all {} differences, as if it were truncated and not rounded",
                     larger + smaller);
}

// The largest error may be the rounding of a huge element, and hide a wrong small one.
std::string hides_wrong_element(const Hearing& hearing) {
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  std::vector<double> sizes;
  for (const ElementPair& pair : tensor_elements(comparison)) {
    if (pair.expected != 0 && std::isfinite(pair.expected)) sizes.push_back(std::abs(pair.expected));
  }
  if (sizes.empty() || !found.scale_seen) return "";
  const double typical = typical_reach(std::move(sizes));
  if (typical >= found.credited_scale) return "";
  for (const auto& [expected, actual] : shown_elements(comparison)) {
    const double allowed = found.resolution + found.allowance() * std::max(typical, std::abs(expected));
    if (distance(expected, actual) > std::max<double>(allowed, std::numeric_limits<float>::min()))
      return fmt::format("one element is {:.6g} in place of {:.6g}", actual, expected);
  }
  return "";
}

// Why an error that is small against the tensor's scale is still not rounding, or nothing.
std::string objection(const Hearing& hearing) {
  for (const auto test : {rounds_needlessly, leans_one_way, hides_wrong_element}) {
    if (std::string reason = test(hearing); !reason.empty()) return reason;
  }
  return "";
}

double smallest_subnormal(const Measure& found) {
  if (found.dtype == Dtype::f16) return 0x1p-24;
  const bool may_be_double = found.dtype == Dtype::f64 || !found.dtype_known;
  return may_be_double ? std::numeric_limits<double>::denorm_min() : std::numeric_limits<float>::denorm_min();
}

// An ill-conditioned problem loses digits in f64 too; its worst elements then just cross a bound that suited the rest.
bool grazes_bound(const Comparison& comparison, const Measure& found) {
  constexpr double kSingle = unit_roundoff(Dtype::f32);
  if (!found.share || *found.share > 0.01 || !found.within(1.5) || *found.error > 512 * kSingle * found.credited_scale)
    return false;
  // So do those of an f64 op that computes in f32, if the bound is about the size of that type's rounding.
  const double bound = comparison.rtol.value_or(0) + comparison.bound.value_or(0) / found.credited_scale;
  return found.dtype != Dtype::f64 || bound < kSingle / 16 || bound > 32 * kSingle;
}

bool too_large(const Hearing& hearing, double error) {
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  const double relative = error / found.generous_scale;
  if (error <= 0 || !(relative > 4 * found.allowance())) return false;
  // What is not shown may well reach 1, as a few elements of a softmax do.
  if (!found.half() && error <= 4 * found.unit() && comparison.total > 1 && !comparison.expected.complete) return false;
  const bool single_step = is_single_step(evidence.op_kind);
  // A kernel may keep its sums in the half type itself.
  if (found.half() && !single_step && relative < (found.dtype == Dtype::bf16 ? 2.5 : 1) * kGross) return false;
  if (relative >= kGross) {
    // A loose bound that is barely missed says that the test expects errors of this size.
    const bool expected_size = found.rare ? found.within(kNearBound / 2) : found.within(2) && relative < 0.5;
    return found.scale_seen || !expected_size;
  }
  if (found.within(kNearBound) && !found.widespread && result.pattern != "tail") return false;
  if (evidence.reduced_precision) return relative > 16 * kHalfPrecision;
  if (!found.dtype_known) return relative > (found.over_bound > kFarFromBound ? 1 : 16) * kHalfPrecision;
  // No sum is there to amplify an error, and no library narrows such an op by itself.
  if (single_step && found.widespread && relative > 1024 * unit_roundoff(Dtype::f32)) return true;
  return relative > (found.dtype == Dtype::f64 ? kHalfPrecision / 16 : kHalfPrecision);
}

}  // namespace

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
  const double envelope = std::max(found.allowance() * scale, 2 * smallest_subnormal(found));
  result.envelope = envelope;
  if (!found.dtype_known) hearing.note("The text names no dtype, so f32 is assumed.");
  if (scale > 0) {
    hearing.note(
        "The values reach {}{:.3g}, so the error is {:.3g} {} roundings of the largest; up to {:.0f} are plausible.",
        scale > found.scale ? "an estimated " : "", scale, error / scale / found.unit(), hearing.dtype(), found.steps);
  }
  const bool from_tensors = !comparison.error && comparison.pairs.empty();
  const bool small = error + (from_tensors ? found.resolution : 0) <= envelope;
  if (found.partial || (!small && !grazes_bound(comparison, found))) return false;
  if (const std::string reason = objection(hearing); !reason.empty())
    return hearing.decide(Size::unclear, "The error of {:.3g} is small, but {}.", error, reason);
  if (!small) {
    return hearing.decide(Size::rounding,
                          "A few elements pass the bound by {:.2g}%, and still agree to {:.1g} of the scale.",
                          100 * std::max(*found.over_bound - 1, 0.0), error / scale);
  }
  if (error == 0) {
    return hearing.decide(Size::rounding, "The two sides agree in every printed digit, to within {:.2g}.",
                          found.resolution);
  }
  return hearing.decide(Size::rounding,
                        "The error of {:.3g} is within {} rounding ({:.2g}), so the bound is too tight.", error,
                        hearing.dtype(), envelope);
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
    return hearing.decide(Size::unclear, "The text does not show the error: the values that it prints agree.");
  return hearing.decide(Size::unclear,
                        "The error of {:.3g} is more than plain {} rounding; a narrower type, larger values or an "
                        "ill-conditioned input could explain it, and so could a bug.",
                        error, hearing.dtype());
}

}  // namespace opflake::analysis
