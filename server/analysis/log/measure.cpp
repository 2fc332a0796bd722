#include "server/analysis/log/measure.hpp"

#include <algorithm>

namespace opflake::analysis {
namespace {

constexpr double kRareShare = 0.035;
constexpr double kWidespreadShare = 0.1;
// No f32 computation meets a bound below this share of its values, so a test that sets one is in f64.
constexpr double kBelowSinglePrecision = 5e-9;

// An error is judged by the narrowest type that the values passed through.
std::optional<Dtype> stated_dtype(const Comparison& comparison, const Evidence& evidence) {
  std::optional<Dtype> compared;
  for (const auto dtype : {comparison.dtype, comparison.actual.dtype, comparison.expected.dtype}) {
    if (dtype && (!compared || unit_roundoff(*dtype) > unit_roundoff(*compared))) compared = dtype;
  }
  if (comparison.integers) {
    // GoogleTest prints the float 2 as it prints the integer.
    return evidence.dtype && (is_integer(*evidence.dtype) || !comparison.total) ? evidence.dtype : Dtype::s32;
  }
  if (!compared || !evidence.dtype) return compared ? compared : evidence.dtype;
  if (is_integer(*compared)) return is_integer(*evidence.dtype) ? evidence.dtype : compared;
  return is_integer(*evidence.dtype) || unit_roundoff(*evidence.dtype) > unit_roundoff(*compared) ? evidence.dtype
                                                                                                  : compared;
}

bool is_single(double value) {
  return static_cast<double>(static_cast<float>(std::clamp(value, -3e38, 3e38))) == value;
}

bool demands_double(const Comparison& comparison, const Measure& found) {
  const double rtol =
      comparison.metric == Metric::relative ? comparison.bound.value_or(0) : comparison.rtol.value_or(0);
  const bool absolute = comparison.metric == Metric::absolute || comparison.metric == Metric::figure;
  const double atol = absolute ? comparison.bound.value_or(0) : 0;
  const double allowed = rtol + atol / (found.scale > 0 ? found.scale : 1);
  if (allowed > 0 && allowed < kBelowSinglePrecision) return true;
  // Two f32 values differ by at least this much of their size.
  return std::ranges::any_of(comparison.pairs, [](const ElementPair& pair) {
    const double gap = distance(pair.expected, pair.actual);
    return gap > 0 && gap < 0x1p-30 * std::abs(pair.expected) && !is_single(pair.expected) && !is_single(pair.actual);
  });
}

void measure_elements(const Comparison& comparison, Measure& found) {
  std::optional<double> greatest;
  const auto take = [&](double expected, double actual, bool failing) {
    const double gap = distance(expected, actual);
    found.non_finite |= !std::isfinite(gap);
    // A wild value on one side must not pass for the output's scale.
    const double size = std::min(std::abs(expected), std::abs(actual));
    if (std::isfinite(gap) && std::isfinite(size)) found.scale = std::max(found.scale, size);
    if (greatest && (std::isnan(*greatest) || gap <= *greatest)) return;
    greatest = gap;
    if (failing) found.value = std::max(std::abs(expected), std::abs(actual));
  };
  for (const ElementPair& pair : comparison.pairs) take(pair.expected, pair.actual, true);
  const PrintedTensor& expected = comparison.expected;
  const PrintedTensor& actual = comparison.actual;
  const std::size_t shown = std::min(expected.values.size(), actual.values.size());
  const std::optional<double> of_pairs = greatest;
  for (std::size_t i = 0; i < shown; ++i) take(expected.values[i], actual.values[i], false);
  found.scale_seen = shown > 1 || comparison.scale;
  found.scale = std::max(found.scale, comparison.scale.value_or(0));

  const bool stated =
      comparison.error && (comparison.metric == Metric::absolute || comparison.metric == Metric::figure);
  found.error = stated ? std::abs(*comparison.error) : of_pairs ? of_pairs : greatest;
  if (!stated && !of_pairs && shown > 0) {
    found.partial = !expected.complete || !actual.complete;
    found.resolution = std::max(expected.resolution, actual.resolution);
  }
}

std::optional<double> error_over_bound(const Comparison& comparison, const Measure& found) {
  if (comparison.metric != Metric::absolute) {
    return comparison.error && comparison.bound > 0 ? std::optional(std::abs(*comparison.error) / *comparison.bound)
                                                    : std::nullopt;
  }
  if (!found.error || (!comparison.bound && !comparison.rtol)) return std::nullopt;
  const double allowed = comparison.bound.value_or(0) + comparison.rtol.value_or(0) * found.value.value_or(0);
  return allowed > 0 ? std::optional(*found.error / allowed) : std::nullopt;
}

}  // namespace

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

  const auto dtype = stated_dtype(comparison, evidence);
  const bool is_double = !dtype && demands_double(comparison, found);
  found.dtype = is_double ? Dtype::f64 : dtype.value_or(Dtype::f32);
  found.dtype_known = is_double || dtype;
  return found;
}

}  // namespace opflake::analysis
