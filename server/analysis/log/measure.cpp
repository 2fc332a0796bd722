#include "server/analysis/log/measure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "server/analysis/log/dtype.hpp"

namespace opflake::analysis {
namespace {

constexpr double kRareShare = 0.035;
constexpr double kWidespreadShare = 0.1;

double size_of(const ElementPair& pair) {
  // A wild value on one side must not pass for the output's scale.
  const double size = std::min(std::abs(pair.expected), std::abs(pair.actual));
  return std::isfinite(pair.expected) && std::isfinite(pair.actual) ? size : 0;
}

void measure_elements(const Comparison& comparison, Measure& found) {
  const std::vector<ElementPair> elements = shown_elements(comparison);
  const std::size_t listed = comparison.pairs.size();
  std::vector<double> sizes;
  const ElementPair* worst = nullptr;
  for (const ElementPair& pair : elements) {
    const double gap = distance(pair.expected, pair.actual);
    found.non_finite |= !std::isfinite(gap);
    if (size_of(pair) > 0) sizes.push_back(size_of(pair));
    if (worst == nullptr || (!std::isnan(*found.error) && !(gap <= *found.error))) {
      worst = &pair;
      found.error = gap;
    }
  }
  if (!sizes.empty()) found.scale = std::max(std::min(std::ranges::max(sizes), typical_reach(sizes)), size_of(*worst));
  found.scale = std::max(found.scale, comparison.scale.value_or(0));
  found.scale_seen = elements.size() > listed + 1 || comparison.scale;
  const bool from_tensors = worst != nullptr && worst >= elements.data() + listed;
  // A zero says nothing of the terms that cancelled to give it.
  if (worst != nullptr && size_of(*worst) > 0 && (!from_tensors || elements.size() == 1))
    found.value = std::max(std::abs(worst->expected), std::abs(worst->actual));

  const PrintedTensor& expected = comparison.expected;
  const PrintedTensor& actual = comparison.actual;
  // One printer wrote both sides, and drops trailing zeros.
  const auto [finer, coarser] = std::minmax(expected.resolution, actual.resolution);
  found.resolution = finer > 0 ? finer : coarser;
  if (comparison.error && (comparison.metric == Metric::absolute || comparison.metric == Metric::figure)) {
    found.error = std::abs(*comparison.error);
  } else if (listed == 0 || comparison.mismatched > std::ssize(comparison.pairs)) {
    found.partial = !expected.complete || !actual.complete || expected.values.size() != actual.values.size();
  }
}

std::optional<double> error_over_bound(const Comparison& comparison, const Measure& found) {
  if (comparison.metric != Metric::absolute) {
    if (!comparison.error || !(comparison.bound > 0)) return std::nullopt;
    return std::abs(*comparison.error) / *comparison.bound;
  }
  const double allowed = comparison.bound.value_or(0) + comparison.rtol.value_or(0) * found.value.value_or(0);
  return found.error && allowed > 0 ? std::optional(*found.error / allowed) : std::nullopt;
}

double allowed_steps(const Measure& found, OpKind kind) {
  if (found.half()) return !found.widespread && !is_single_step(kind) && (found.rare || found.within(2)) ? 8 : 4;
  double steps = kind == OpKind::accumulating ? 256 : 128;
  if (is_single_step(kind)) steps = 16;
  return steps * (found.rare ? 4 : 1) * (found.dtype == Dtype::f64 ? 512 : 1);
}

// Noise that takes one element far past an absolute bound takes many others just past it.
bool is_lone_outlier(const Comparison& comparison, const Measure& found) {
  const bool absolute = comparison.bound > comparison.rtol.value_or(0) * *found.value;
  return absolute && comparison.mismatched && *comparison.mismatched <= 3 && found.over_bound > 3;
}

// In a half type, an estimate of 1 would cover the whole of a small tensor.
bool may_estimate_half(const Comparison& comparison, const Measure& found) {
  // No result of that type could meet this bound.
  if (comparison.rtol.value_or(0) < found.unit()) return true;
  const bool slight = found.within(kNearBound) || *found.error <= 0.1 * *found.value;
  const bool zero_output = comparison.relative == 1;
  return slight && (found.rare || !found.share) && !zero_output && !is_lone_outlier(comparison, found);
}

// A log often shows only the failing elements, and those are the ones near zero. Of N values spread about zero, the
// smallest is about 1/N of the largest; but nothing unseen is taken to be much above 1.
double estimated_scale(const Comparison& comparison, const Evidence& evidence, const Measure& found) {
  const bool near = found.within(kNearBound);
  double ceiling = 1;
  if (found.dtype == Dtype::f16 && found.rare && near) ceiling = evidence.op_kind == OpKind::accumulating ? 8 : 2;
  if (comparison.mismatched > 0 && comparison.total && comparison.rtol > 0) {
    // Elements larger than error / rtol pass, so if few do, few are that large.
    const double odds = static_cast<double>(*comparison.total - *comparison.mismatched + 1) / *comparison.mismatched;
    ceiling = std::min(ceiling, 4 * odds * *found.error / *comparison.rtol);
  }
  const double unlisted = found.half() ? 16 : 256;
  const double elements = comparison.total ? static_cast<double>(*comparison.total) : near ? unlisted : 1;
  return std::min(ceiling, elements * *found.value);
}

double credited_scale(const Comparison& comparison, const Evidence& evidence, const Measure& found) {
  if (found.scale_seen || !evidence.cancels) return found.scale;
  if (!found.value) return found.within(kNearBound) ? 1 : 0;
  // If the worst absolute error is also the worst relative one among many, the others are no larger in size.
  if (found.widespread && comparison.one_worst_element) return found.scale;
  if (found.half() && !may_estimate_half(comparison, found)) return found.scale;
  return std::max(found.scale, estimated_scale(comparison, evidence, found));
}

double generous_scale(const Comparison& comparison, const Evidence& evidence, const Measure& found) {
  const double scale = found.credited_scale;
  if (found.scale_seen || (found.value > 0 && (comparison.total == 1 || !evidence.cancels))) return scale;
  if (!comparison.pairs.empty() && found.value && !found.within(kNearBound) && !found.rare) {
    return found.over_bound ? scale : std::max(scale, std::min(1.0, 100 * *found.value));
  }
  // Rounding alone takes a good share of a half type's sums past the usual bounds.
  const bool mostly_right = !found.widespread || (found.half() && found.share < 0.25);
  return std::max(scale, evidence.op_kind == OpKind::accumulating && mostly_right ? 16.0 : 1.0);
}

}  // namespace

double to_digits(double value, int digits) {
  return std::strtod(fmt::format("{:.{}e}", value, digits - 1).c_str(), nullptr);
}

double typical_reach(std::vector<double> sizes) {
  constexpr double kWidestSpread = 64;
  const auto median = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::ranges::nth_element(sizes, median);
  return kWidestSpread * *median;
}

std::vector<ElementPair> tensor_elements(const Comparison& comparison) {
  std::vector<ElementPair> elements;
  std::ranges::transform(comparison.expected.values, comparison.actual.values, std::back_inserter(elements),
                         [](double expected, double actual) { return ElementPair{expected, actual}; });
  return elements;
}

std::vector<ElementPair> shown_elements(const Comparison& comparison) {
  std::vector<ElementPair> elements = tensor_elements(comparison);
  elements.insert(elements.begin(), comparison.pairs.begin(), comparison.pairs.end());
  return elements;
}

Measure measure(const Comparison& comparison, const Evidence& evidence) {
  Measure found{.non_finite = comparison.non_finite || (comparison.error && !std::isfinite(*comparison.error))};
  measure_elements(comparison, found);
  if (found.error && comparison.relative > 0 && std::isfinite(*found.error)) {
    // The element with the greatest absolute difference is at least this large.
    const double least = *found.error / *comparison.relative;
    found.scale = std::max(found.scale, least);
    if (!found.value) found.value = least;
  }
  found.over_bound = error_over_bound(comparison, found);
  found.share = comparison.total == 1 ? std::nullopt : comparison.share;
  found.rare = found.share && *found.share <= kRareShare;
  found.widespread = found.share > kWidespreadShare;

  const std::optional<Dtype> dtype = infer_dtype(comparison, evidence, found);
  found.dtype = dtype.value_or(Dtype::f32);
  found.dtype_known = dtype.has_value();
  found.steps = allowed_steps(found, evidence.op_kind);
  found.credited_scale = credited_scale(comparison, evidence, found);
  found.generous_scale = generous_scale(comparison, evidence, found);
  return found;
}

}  // namespace opflake::analysis
