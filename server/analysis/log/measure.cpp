#include "server/analysis/log/measure.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/analysis/log/parameters.hpp"

namespace opflake::analysis {
namespace {

using namespace log_parameters;

// Whether a printed number can be an f32: exactly, or to the digits that are shown.
bool may_be_single(double value) {
  if (!(std::abs(value) <= std::numeric_limits<float>::max())) return false;
  const auto single = static_cast<float>(value);
  return single == value ||
         std::ranges::any_of(std::array{6, 7, 8, 9}, [&](int digits) { return to_digits(single, digits) == value; });
}

// An f32 that was printed with the digits of an f64, such as 0.10000000149011612.
bool is_widened_single(double value) { return may_be_single(value) && to_digits(value, 10) != value; }

// Both values lie on a half type's grid, with too many digits for that to be chance.
bool is_on_grid(const ElementPair& pair, Dtype dtype) {
  const auto on_grid = [&](double value) {
    int exponent = 0;
    const double steps = std::frexp(value, &exponent) / unit_roundoff(dtype);
    return std::isnormal(value) && to_digits(value, 5) != value && to_digits(1 + std::round(steps) / steps, 6) == 2;
  };
  return distance(pair.expected, pair.actual) > unit_roundoff(dtype) / 2 * std::abs(pair.expected) &&
         on_grid(pair.expected) && on_grid(pair.actual);
}

class Measurer {
 public:
  Measurer(const Comparison& comparison, const Evidence& evidence) : comparison_(comparison), evidence_(evidence) {}

  Measure measure() {
    read_elements();
    const Comparison& c = comparison_;
    const double allowed = c.bound.value_or(0) + (absolute() ? c.rtol.value_or(0) * value_.value_or(0) : 0);
    const std::optional<double> error = absolute() ? found_.shown_error : c.error;
    if (error && allowed > 0) found_.over_bound = std::abs(*error) / allowed;
    found_.share = c.total == 1 ? std::nullopt : c.share;
    const std::optional<Dtype> stated = stated_dtype();
    const std::optional<Dtype> dtype = stated ? stated : shown_dtype();
    found_.dtype = dtype.value_or(Dtype::f32);
    found_.dtype_known = dtype.has_value();
    found_.roundoff.low = steps() * found_.unit();
    found_.roundoff.high = std::max(kLeastGap * found_.roundoff.low, coarsest_rounding());
    if (absolute() || (c.metric == Metric::over_bound && !c.pairs.empty()) || (c.metric == Metric::figure && c.scale)) {
      bound_difference();
    } else {
      bound_figure();
    }
    return found_;
  }

 private:
  bool absolute() const { return comparison_.metric == Metric::absolute; }
  bool rare() const { return found_.share && *found_.share <= kRareShare; }
  bool widespread() const { return found_.share > kWideShare; }
  bool single_step() const { return evidence_.op_kind == OpKind::elementwise || evidence_.op_kind == OpKind::exact; }
  bool sums() const { return evidence_.op_kind == OpKind::accumulating; }

  // What f64 leaves when values near 1 cancel, held against a zero.
  bool is_residual() const {
    const double steps = found_.shown_error.value_or(0) / unit_roundoff(Dtype::f64);
    return absolute() && found_.shown_scale == 0 && steps > 1 / kUnknownOpSteps && steps < kSumSteps;
  }

  void read_elements() {
    const Comparison& c = comparison_;
    std::vector<ElementPair> elements = tensor_elements(c);
    elements.insert(elements.begin(), c.pairs.begin(), c.pairs.end());
    found_.non_finite = c.non_finite || (c.error && !std::isfinite(*c.error));
    std::vector<double> sizes;
    double worst_size = 0;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const auto [expected, actual] = elements[i];
      const double gap = distance(expected, actual);
      // A wild value on one side must not pass for the output's scale, and a zero says nothing of it.
      const double size = std::isfinite(expected + actual) ? std::min(std::abs(expected), std::abs(actual)) : 0;
      found_.non_finite |= !std::isfinite(gap);
      if (size > 0) sizes.push_back(size);
      if (found_.shown_error && (std::isnan(*found_.shown_error) || gap <= *found_.shown_error)) continue;
      found_.shown_error = gap;
      worst_size = size;
      const bool failing = size > 0 && (i < c.pairs.size() || elements.size() == 1);
      value_ = failing ? std::optional(std::max(std::abs(expected), std::abs(actual))) : std::nullopt;
    }
    if (!sizes.empty())
      found_.shown_scale = std::max(std::min(std::ranges::max(sizes), typical_reach(sizes)), worst_size);
    found_.shown_scale = std::max(found_.shown_scale, c.scale.value_or(0));
    // Zeros may be what is left of values of any size.
    scale_seen_ = (elements.size() > c.pairs.size() + 1 && !sizes.empty()) || c.scale;
    // One printer wrote both sides, and drops trailing zeros.
    const auto [finer, coarser] = std::minmax(c.expected.resolution, c.actual.resolution);
    found_.resolution = finer > 0 ? finer : coarser;
    if (c.error && (absolute() || c.metric == Metric::figure)) found_.shown_error = std::abs(*c.error);
    if (found_.shown_error && c.relative > 0 && !found_.non_finite) {
      // The element with the greatest absolute difference is at least this large.
      const double least = *found_.shown_error / *c.relative;
      found_.shown_scale = std::max(found_.shown_scale, least);
      if (!value_) value_ = least;
    }
  }

  // An error is judged by the narrowest type that the values passed through.
  std::optional<Dtype> stated_dtype() const {
    const Comparison& c = comparison_;
    std::optional<Dtype> compared;
    for (const auto dtype : {c.dtype, c.actual.dtype, c.expected.dtype}) {
      if (dtype && (!compared || unit_roundoff(*dtype) > unit_roundoff(*compared))) compared = dtype;
    }
    const std::optional<Dtype> named =
        evidence_.dtype == Dtype::s32 ? std::nullopt : evidence_.dtype;  // often an index's
    // GoogleTest prints the float 2 as it prints the integer.
    if (c.integers) return named && (is_integer(*named) || !c.total) ? named : Dtype::s32;
    if (!compared || !named) return compared ? compared : named;
    if (is_integer(*compared)) return is_integer(*named) ? named : compared;
    // A test of f64 that compares f32 values has lost precision that it meant to have.
    return is_integer(*named) || named == Dtype::f64 || unit_roundoff(*named) > unit_roundoff(*compared) ? named
                                                                                                         : compared;
  }

  // The type that the digits or the bound give away.
  std::optional<Dtype> shown_dtype() const {
    const Comparison& c = comparison_;
    const double rtol = (c.metric == Metric::relative ? c.bound : c.rtol).value_or(0);
    const double atol = absolute() || c.metric == Metric::figure ? c.bound.value_or(0) : 0;
    // The scale may be only a lower bound, and would then make a tight pair of bounds look loose.
    const bool both_tight = rtol > 0 && std::max(rtol, atol) < kDoubleBound && !scale_seen_;
    const double allowed =
        both_tight ? rtol : rtol + atol / (found_.shown_scale > 0 ? found_.shown_scale : kUnseenScale);
    const bool past_single = allowed <= 2.5 * unit_roundoff(Dtype::f32);
    if (is_residual()) return Dtype::f64;
    if (!c.pairs.empty()) {
      const auto [expected, actual] = c.pairs.front();
      for (const Dtype half : {Dtype::bf16, Dtype::f16}) {
        if (found_.within(kNearMiss) && is_on_grid(c.pairs.front(), half)) return half;
      }
      if (may_be_single(expected) && may_be_single(actual) &&
          (is_widened_single(expected) || is_widened_single(actual)))
        return Dtype::f32;
      if (past_single && !may_be_single(expected) && !may_be_single(actual)) return Dtype::f64;
    }
    return allowed > 0 && allowed < kDoubleBound ? std::optional(Dtype::f64) : std::nullopt;
  }

  double steps() const {
    if (comparison_.metric == Metric::roundings) return kSumSteps;
    if (found_.half())
      return !widespread() && !single_step() && (rare() || found_.within(kBareMiss)) ? kRareHalfSteps : kHalfSteps;
    if (comparison_.metric == Metric::ulp) return kUlpSteps;
    const double steps = single_step() ? kElementwiseSteps : sums() ? kSumSteps : kUnknownOpSteps;
    if (found_.dtype != Dtype::f64) return steps * (rare() ? kRareRoom : 1);
    return steps * kDoubleRoom * (rare() || found_.within(kNearMiss) ? kRareRoom : 1);
  }

  double coarsest_rounding() const {
    if (found_.half() && !single_step()) return found_.dtype == Dtype::bf16 ? kGrossInBfloat : kGross;
    if (comparison_.metric == Metric::ulp || comparison_.metric == Metric::roundings) return kPastTf32;
    if (is_integer(found_.dtype) || (found_.within(kNearMiss) && !widespread())) return kGross;
    if (evidence_.reduced_precision || (!found_.dtype_known && !(found_.over_bound > kFarMiss))) return kPastAnyHalf;
    if (found_.dtype_known && single_step() && widespread()) return kPastElementwise;
    return found_.dtype == Dtype::f64 ? kPastSingle : kPastTf32;
  }

  // The figure is a difference of values.
  void bound_difference() {
    const Comparison& c = comparison_;
    const double error = found_.shown_error.value_or(0);
    const bool stated = c.error && c.metric != Metric::over_bound;
    const bool all_listed = !c.pairs.empty() && !(c.mismatched > std::ssize(c.pairs));
    const bool all_printed =
        c.expected.complete && c.actual.complete && c.expected.values.size() == c.actual.values.size();
    const double blur = stated || !c.pairs.empty() ? 0 : found_.resolution;
    const bool known = (stated || all_listed || all_printed) && error + blur > 0;
    found_.error = {error - blur, known ? error + blur : INFINITY};
    found_.scale.low = std::max(least_scale(error), scale_by_step(error));
    found_.scale.high =
        std::max({found_.scale.low, greatest_scale(), found_.shown_scale < kResidual ? kUnseenScale : 0});
  }

  // A log often shows only the failing elements, and those are the ones near zero. Of N values spread about zero, the
  // smallest is about 1/N of the largest.
  double least_scale(double error) const {
    const Comparison& c = comparison_;
    const bool near = found_.within(kNearMiss);
    if (scale_seen_ || !evidence_.cancels) return found_.shown_scale;
    if (!value_) return near || is_residual() ? kUnseenScale : 0;
    // In a half type, an estimate would cover the whole of a small tensor. So it is for a bound that no result of that
    // type could meet, or for a few slight misses. Noise that takes one element far past its bound takes many past it.
    const bool lone =
        c.mismatched && *c.mismatched <= 3 && found_.over_bound > 3 && c.bound > c.rtol.value_or(0) * *value_;
    const bool slight = (near || error <= kGross * *value_) && (rare() || !found_.share) && !lone;
    if (found_.half() && (c.relative == 1 || (c.rtol >= found_.unit() && !slight))) return found_.shown_scale;
    double ceiling =
        sums() && (!found_.half() || (found_.dtype == Dtype::f16 && rare() && near)) ? kLikelySum : kUnseenScale;
    // Elements larger than error / rtol pass, so if few do, few are that large.
    if (c.mismatched > 0 && c.total && c.rtol > 0)
      ceiling = std::min(
          ceiling, kLeastGap * error / *c.rtol * static_cast<double>(*c.total - *c.mismatched + 1) / *c.mismatched);
    const double count = c.total ? static_cast<double>(*c.total) : near && !found_.half() ? kUnseenCount : 1;
    return std::max(found_.shown_scale, std::min(ceiling, count * *value_));
  }

  // A fault's error has many digits. One that is a power of two is a step of a half type, and so shows the scale.
  double scale_by_step(double error) const {
    const Comparison& c = comparison_;
    const bool one_step = to_digits(std::exp2(std::round(std::log2(error))), 4) == to_digits(error, 4);
    const bool hidden = found_.half() && evidence_.cancels && !scale_seen_ && c.pairs.empty() && c.total > kUnseenCount;
    return hidden && one_step && c.relative != 1 && error <= 2 * found_.unit() * kLikelySum
               ? error / (2 * found_.unit())
               : 0;
  }

  double greatest_scale() const {
    const Comparison& c = comparison_;
    if (scale_seen_ || (value_ && (c.total == 1 || !evidence_.cancels))) return 0;
    if (value_ && !c.pairs.empty() && !found_.within(kNearMiss) && !rare())
      return found_.over_bound ? 0 : std::min(kUnseenScale, kFarMiss * *value_);
    // A loose bound that is barely missed says that the values are large enough for errors of this size.
    if (found_.within(rare() ? kNearMiss / 2 : kBareMiss)) return std::max(kUnseenSum, *found_.shown_error / kGross);
    const bool mostly_right =
        !widespread() || (found_.half() && (found_.share < kGrossInBfloat || c.rtol < found_.unit()));
    return sums() && mostly_right ? kUnseenSum : kUnseenScale;
  }

  // The figure is a share of the scale, or of unknown meaning.
  void bound_figure() {
    const Comparison& c = comparison_;
    const double figure = c.error.value_or(0);
    const bool counted = c.metric == Metric::ulp || c.metric == Metric::roundings;
    double error = c.metric == Metric::nmse ? std::sqrt(figure) : figure;
    if (counted) error *= (c.metric == Metric::ulp ? 2 : 1) * found_.unit();
    found_.error = {error, error};
    found_.scale = {c.metric == Metric::nmse ? kMeanSquareRoom : 1, 1};
    if (c.metric == Metric::over_bound) found_.error = {figure * c.atol.value_or(0), INFINITY};
    if (c.metric == Metric::floor || figure < 0 || (c.metric == Metric::figure && c.bound >= 1))
      found_.error = {0, INFINITY};
    // A bare figure may be the error of tiny values, unless its bound expected this size; in a half type, even then.
    if (c.metric == Metric::figure)
      found_.scale = {!found_.within(kNearMiss) ? 0
                      : found_.half()           ? kHalfFigureRoom
                                                : 1,
                      found_.half() && sums() ? kUnseenSum : 1};
    // Or that of large values, and a relative error can be large only because the value is near zero.
    const bool near_zero = c.metric == Metric::relative && !c.pairs.empty() && found_.shown_error < kPastSingle;
    if (!counted && (near_zero || found_.within(error < kGross ? kFarMiss : kNearMiss))) found_.scale.high = INFINITY;
  }

  const Comparison& comparison_;
  const Evidence& evidence_;
  Measure found_;
  std::optional<double> value_;  // the magnitude at a failing element
  bool scale_seen_ = false;      // from the tensor at large, and not just from failing elements
};

}  // namespace

Measure measure(const Comparison& comparison, const Evidence& evidence) {
  return Measurer(comparison, evidence).measure();
}

std::vector<ElementPair> tensor_elements(const Comparison& comparison) {
  std::vector<ElementPair> elements;
  std::ranges::transform(comparison.expected.values, comparison.actual.values, std::back_inserter(elements),
                         [](double expected, double actual) { return ElementPair{expected, actual}; });
  return elements;
}

double to_digits(double value, int digits) {
  return std::strtod(fmt::format("{:.{}e}", value, digits - 1).c_str(), nullptr);
}

double typical_reach(std::vector<double> sizes) {
  const auto median = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::ranges::nth_element(sizes, median);
  return kWidestSpread * *median;
}

}  // namespace opflake::analysis
