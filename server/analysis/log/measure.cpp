#include "server/analysis/log/measure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace opflake::analysis {
namespace {

constexpr double kRareShare = 0.035;
constexpr double kWidespreadShare = 0.1;
constexpr double kWidestSpread = 64;  // of the scale over the median; beyond it lie masks and sentinels

// An error is judged by the narrowest type that the values passed through.
std::optional<Dtype> stated_dtype(const Comparison& comparison, const Evidence& evidence) {
  std::optional<Dtype> compared;
  for (const auto dtype : {comparison.dtype, comparison.actual.dtype, comparison.expected.dtype}) {
    if (dtype && (!compared || unit_roundoff(*dtype) > unit_roundoff(*compared))) compared = dtype;
  }
  const std::optional<Dtype> named = evidence.dtype == Dtype::s32 ? std::nullopt : evidence.dtype;  // often an index's
  // GoogleTest prints the float 2 as it prints the integer.
  if (comparison.integers) return named && (is_integer(*named) || !comparison.total) ? named : Dtype::s32;
  if (!compared || !named) return compared ? compared : named;
  if (is_integer(*compared)) return is_integer(*named) ? named : compared;
  // A test of f64 that compares f32 values has lost precision that it meant to have.
  return is_integer(*named) || named == Dtype::f64 || unit_roundoff(*named) > unit_roundoff(*compared) ? named
                                                                                                       : compared;
}

// Whether a printed number can be an f32: exactly, or to the digits that are shown.
bool may_be_single(double value) {
  if (!(std::abs(value) < 3e38)) return false;
  const auto single = static_cast<float>(value);
  return single == value || std::ranges::any_of(std::array{5, 6, 7, 8}, [&](int decimals) {
           return std::strtod(fmt::format("{:.{}e}", single, decimals).c_str(), nullptr) == value;
         });
}

// An f32 that was printed with the digits of an f64, such as 0.10000000149011612.
bool is_widened_single(double value) {
  return std::abs(value) < 3e38 && static_cast<float>(value) == value && fmt::formatted_size("{}", value) > 12;
}

bool works_in_double(const Comparison& comparison, const Measure& found) {
  const bool absolute = comparison.metric == Metric::absolute || comparison.metric == Metric::figure;
  const double rtol = (comparison.metric == Metric::relative ? comparison.bound : comparison.rtol).value_or(0);
  const double atol = absolute ? comparison.bound.value_or(0) : 0;
  const double allowed = rtol + atol / (found.scale > 0 ? found.scale : 1);
  if (allowed > 1.5e-7) return false;
  if (!comparison.pairs.empty()) {
    const ElementPair& pair = comparison.pairs.front();
    const int singles = int{may_be_single(pair.expected)} + int{may_be_single(pair.actual)};
    if (singles == 0) return true;
    if (singles == 2 && (is_widened_single(pair.expected) || is_widened_single(pair.actual))) return false;
  } else if (found.widespread && found.error && !may_be_single(*found.error)) {
    return true;
  }
  // No f32 computation is held to a bound this far below its precision.
  return allowed > 0 && allowed < 5e-9;
}

// Both values lie on a half type's grid, with too many digits for that to be chance.
std::optional<Dtype> grid_of(const ElementPair& pair) {
  const auto on_grid = [](double value, Dtype dtype) {
    int exponent = 0;
    const double steps = std::frexp(value, &exponent) / unit_roundoff(dtype);
    return std::isnormal(value) && std::abs(steps - std::round(steps)) <= 5e-6 * std::abs(steps);
  };
  const auto long_digits = [](double value) {
    return std::strtod(fmt::format("{:.4e}", value).c_str(), nullptr) != value;
  };
  for (const Dtype dtype : {Dtype::bf16, Dtype::f16}) {
    const bool apart = distance(pair.expected, pair.actual) > unit_roundoff(dtype) / 2 * std::abs(pair.expected);
    if (apart && on_grid(pair.expected, dtype) && on_grid(pair.actual, dtype) && long_digits(pair.expected) &&
        long_digits(pair.actual))
      return dtype;
  }
  return std::nullopt;
}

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
  if (!sizes.empty()) {
    std::ranges::sort(sizes);
    found.scale = std::max(std::min(sizes.back(), kWidestSpread * sizes[(sizes.size() - 1) / 2]), size_of(*worst));
  }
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
  const bool single_step = kind == OpKind::elementwise || kind == OpKind::exact;
  if (found.half()) return !found.widespread && !single_step && (found.rare || found.within(2)) ? 8 : 4;
  const double steps = single_step ? 16 : kind == OpKind::accumulating ? 256 : 128;
  return steps * (found.rare ? 4 : 1) * (found.dtype == Dtype::f64 ? 512 : 1);
}

// A log often shows only the failing elements, and those are the ones near zero. Of N values spread about zero, the
// smallest is about 1/N of the largest; but nothing unseen is taken to be much above 1.
double credited_scale(const Comparison& comparison, const Evidence& evidence, const Measure& found) {
  const bool near = found.within(kNearBound);
  if (found.scale_seen || !evidence.cancels) return found.scale;
  if (!found.value) return near ? 1 : 0;
  // If the worst absolute error is also the worst relative one among many, the others are no larger in size.
  if (found.widespread && comparison.one_worst_element) return found.scale;
  // In a half type, an estimate of 1 would cover the whole of a small tensor. It is made only for a few slight misses,
  // or under a bound that no result of that type could meet.
  const bool slight = (near || *found.error <= 0.1 * *found.value) && (found.rare || !found.share);
  if (found.half() && !slight && comparison.rtol.value_or(0) >= found.unit()) return found.scale;
  const bool few_of_f16 = found.dtype == Dtype::f16 && found.rare && near;
  const double ceiling = !few_of_f16 ? 1 : evidence.op_kind == OpKind::accumulating ? 8 : 2;
  const double unlisted = !near ? 1 : found.half() ? 16 : 256;
  const double elements = comparison.total ? static_cast<double>(*comparison.total) : unlisted;
  return std::max(found.scale, std::min(ceiling, elements * *found.value));
}

double generous_scale(const Comparison& comparison, const Evidence& evidence, const Measure& found) {
  const double scale = found.credited_scale;
  if (found.scale_seen || (found.value > 0 && (comparison.total == 1 || !evidence.cancels))) return scale;
  if (!comparison.pairs.empty() && found.value && !found.within(kNearBound) && !found.rare) {
    return found.over_bound ? scale : std::max(scale, std::min(1.0, 100 * *found.value));
  }
  return std::max(scale, evidence.op_kind == OpKind::accumulating && !found.widespread ? 16.0 : 1.0);
}

}  // namespace

std::vector<ElementPair> shown_elements(const Comparison& comparison) {
  std::vector<ElementPair> elements = comparison.pairs;
  for (std::size_t i = 0; i < std::min(comparison.expected.values.size(), comparison.actual.values.size()); ++i) {
    elements.push_back({comparison.expected.values[i], comparison.actual.values[i]});
  }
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

  auto dtype = stated_dtype(comparison, evidence);
  if (!dtype && !comparison.pairs.empty() && found.within(kNearBound)) dtype = grid_of(comparison.pairs.front());
  const bool is_double = !dtype && works_in_double(comparison, found);
  found.dtype = is_double ? Dtype::f64 : dtype.value_or(Dtype::f32);
  found.dtype_known = is_double || dtype;
  found.steps = allowed_steps(found, evidence.op_kind);
  found.credited_scale = credited_scale(comparison, evidence, found);
  found.generous_scale = generous_scale(comparison, evidence, found);
  return found;
}

}  // namespace opflake::analysis
