#include "server/analysis/log/dtype.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace opflake::analysis {
namespace {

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
  if (is_integer(*named) || named == Dtype::f64) return named;
  return unit_roundoff(*named) > unit_roundoff(*compared) ? named : compared;
}

// Whether a printed number can be an f32: exactly, or to the digits that are shown.
bool may_be_single(double value) {
  if (!(std::abs(value) < 3e38)) return false;
  const auto single = static_cast<float>(value);
  return single == value ||
         std::ranges::any_of(std::array{6, 7, 8, 9}, [&](int digits) { return to_digits(single, digits) == value; });
}

// An f32 that was printed with the digits of an f64, such as 0.10000000149011612.
bool is_widened_single(double value) {
  return std::abs(value) < 3e38 && static_cast<float>(value) == value && fmt::formatted_size("{}", value) > 12;
}

bool works_in_double(const Comparison& comparison, const Measure& found) {
  const bool absolute = comparison.metric == Metric::absolute || comparison.metric == Metric::figure;
  const double rtol = (comparison.metric == Metric::relative ? comparison.bound : comparison.rtol).value_or(0);
  const double atol = absolute ? comparison.bound.value_or(0) : 0;
  // No f32 computation is held to a bound this far below its precision.
  constexpr double kBelowSingle = 5e-9;
  // The scale may be only a lower bound, and would then make a tight pair of bounds look loose.
  const bool both_tight = rtol > 0 && std::max(rtol, atol) < kBelowSingle && !found.scale_seen;
  const double allowed = both_tight ? rtol : rtol + atol / (found.scale > 0 ? found.scale : 1);
  if (allowed > 1.5e-7) return false;
  if (!comparison.pairs.empty()) {
    const ElementPair& pair = comparison.pairs.front();
    const int singles = int{may_be_single(pair.expected)} + int{may_be_single(pair.actual)};
    if (singles == 0) return true;
    if (singles == 2 && (is_widened_single(pair.expected) || is_widened_single(pair.actual))) return false;
  } else if (found.widespread && found.error && !may_be_single(*found.error)) {
    return true;
  }
  return allowed > 0 && allowed < kBelowSingle;
}

// Both values lie on a half type's grid, with too many digits for that to be chance.
std::optional<Dtype> grid_of(const ElementPair& pair) {
  const auto on_grid = [](double value, Dtype dtype) {
    int exponent = 0;
    const double steps = std::frexp(value, &exponent) / unit_roundoff(dtype);
    return std::isnormal(value) && std::abs(steps - std::round(steps)) <= 5e-6 * std::abs(steps);
  };
  const auto long_digits = [](double value) { return to_digits(value, 5) != value; };
  for (const Dtype dtype : {Dtype::bf16, Dtype::f16}) {
    const bool apart = distance(pair.expected, pair.actual) > unit_roundoff(dtype) / 2 * std::abs(pair.expected);
    if (apart && on_grid(pair.expected, dtype) && on_grid(pair.actual, dtype) && long_digits(pair.expected) &&
        long_digits(pair.actual))
      return dtype;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Dtype> infer_dtype(const Comparison& comparison, const Evidence& evidence, const Measure& found) {
  if (const auto stated = stated_dtype(comparison, evidence)) return stated;
  if (!comparison.pairs.empty() && found.within(kNearBound)) {
    if (const auto half = grid_of(comparison.pairs.front())) return half;
  }
  return works_in_double(comparison, found) ? std::optional(Dtype::f64) : std::nullopt;
}

}  // namespace opflake::analysis
