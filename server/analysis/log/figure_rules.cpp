// Rules for assertions whose figure is not a difference of values.

#include <algorithm>

#include "server/analysis/log/rules.hpp"

namespace opflake::analysis {
namespace {

// To three digits, as one step between two values of a half type is.
bool is_power_of_two(double figure) { return std::abs(std::remainder(std::log2(figure), 1)) < 0.005; }

bool over_bound_rule(Hearing& hearing) {
  const double times = *hearing.comparison.error;
  if (!hearing.found.within(kFarFromBound) && times * hearing.comparison.atol.value_or(0) > kGross)
    return hearing.decide(Size::wrong, "The error is {:.3g} times its bound.", times);
  return hearing.decide(Size::unclear, "The error is {:.3g} times its bound, on values that the text does not show.",
                        times);
}

}  // namespace

bool gradient_rule(Hearing& hearing) {
  constexpr double kCostSteps = 16;
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  if (!comparison.gradient) return false;
  const FiniteDifference& check = *comparison.gradient;
  const double least_scale = comparison.pairs.empty() ? 1e-3 : 1;
  const double relative = comparison.metric == Metric::relative
                              ? std::abs(*comparison.error)
                              : found.error.value_or(0) / std::max(found.scale, least_scale);
  if (check.cost && check.cost_error && std::isnormal(*check.cost) && !found.half()) {
    const double step = 2 * found.unit() * std::exp2(std::floor(std::log2(std::abs(*check.cost))));
    const double steps = *check.cost_error / step;
    hearing.note(
        "The costs are about {:.4g}, where one {} step is {:.2g}; the two gradients differ by {:.3g} such steps.",
        *check.cost, hearing.dtype(), step, steps);
    if (steps <= kCostSteps && relative < 1) {
      return hearing.decide(
          Size::rounding,
          "The finite difference is noise: the gradients disagree by {:.2g} rounding steps of the cost.", steps);
    }
  }
  if (check.step && check.input && *check.step > std::abs(*check.input) / 10) {
    return hearing.decide(Size::unclear,
                          "The step of {:.2g} is coarse for an input of {:.2g}, so the estimate itself may be off.",
                          *check.step, *check.input);
  }
  // Below f64, a difference over a small step can be mostly noise.
  const bool noisy = found.dtype != Dtype::f64 && !check.cost;
  if (relative >= (noisy ? 0.5 : kGross) && !found.within(kNearBound / 2)) {
    return hearing.decide(Size::wrong, "The analytical gradient is off by {:.3g} times the size of the numerical one.",
                          relative);
  }
  return hearing.decide(Size::unclear,
                        "The gradients differ by {:.3g}%, and the text does not show whether the finite difference or "
                        "the gradient is off.",
                        100 * relative);
}

bool ulp_rule(Hearing& hearing) {
  if (hearing.comparison.metric != Metric::ulp) return false;
  const double count = *hearing.comparison.error;
  if (count <= (hearing.found.half() ? 2 : 16))
    return hearing.decide(Size::rounding, "The error is {:.3g} units in the last place.", count);
  if (count * 2 * hearing.found.unit() >= 4 * kHalfPrecision && count > 64) {
    return hearing.decide(Size::wrong, "The error is {:.3g} units in the last place, far beyond rounding.", count);
  }
  return hearing.decide(
      Size::unclear, "An error of {:.3g} units in the last place is large for rounding, unless the value is near zero.",
      count);
}

bool bare_figure_rule(Hearing& hearing) {
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  const Metric metric = comparison.metric;
  if (metric == Metric::absolute) return false;
  if (metric == Metric::over_bound) return comparison.pairs.empty() && over_bound_rule(hearing);
  const double figure = *comparison.error;
  const double bound = comparison.bound.value_or(0);
  if (metric == Metric::figure && comparison.scale && !is_integer(found.dtype)) return false;
  if (metric == Metric::floor || figure < 0 || (metric == Metric::figure && bound >= 1)) {
    return hearing.decide(Size::unclear,
                          "A figure of {:.6g} missed its bound of {:.6g}, and the text does not say what it measures.",
                          figure, bound);
  }
  const double relative = metric == Metric::nmse ? std::sqrt(figure) : figure;
  // A mean over the elements is smaller than the greatest of them.
  const double allowed = found.allowance() / (metric == Metric::nmse ? 4 : 1);
  if (metric == Metric::nmse)
    hearing.note("NMSE is a squared measure: the error is {:.3g} of the output's root mean square.", relative);
  // A bare figure may be the absolute error of tiny values, unless the bound shows that it was expected to be this
  // size.
  const bool comparable = metric != Metric::figure || found.within(kNearBound);
  if (comparable) result.envelope = metric == Metric::nmse ? allowed * allowed : allowed;
  // In a half type, rounding at 1 is as large as the whole of a small tensor, and one step of a large value is gross.
  const bool bare_half = metric == Metric::figure && found.half();
  const bool one_step = bare_half && is_power_of_two(figure);
  if (comparable && relative <= (bare_half && !one_step ? 2 * found.unit() : allowed)) {
    return hearing.decide(Size::rounding, "The error of {:.3g} is {:.3g} {} roundings of {}.", relative,
                          relative / found.unit(), hearing.dtype(),
                          metric == Metric::figure ? "a value of 1" : "the value");
  }
  // A relative error can be large only because the value is near zero.
  const bool far = relative > kHalfPrecision && !found.within(kFarFromBound) && !is_integer(found.dtype);
  const bool near_zero = metric == Metric::relative && !comparison.pairs.empty() && found.error < kHalfPrecision / 16;
  const bool gross = relative >= kGross && !found.within(kNearBound);
  if (relative > 4 * allowed && (far || gross) && !near_zero && (!one_step || figure >= 1)) {
    return hearing.decide(Size::wrong, "An error of {:.6g} against a bound of {:.6g} is far beyond {} rounding.",
                          figure, bound, hearing.dtype());
  }
  return hearing.decide(Size::unclear,
                        "An error of {:.6g} against a bound of {:.6g} is not plain {} rounding, and the text shows too "
                        "little to call it a wrong result.",
                        figure, bound, hearing.dtype());
}

}  // namespace opflake::analysis
