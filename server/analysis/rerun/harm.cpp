#include "server/analysis/rerun/harm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "server/analysis/log/advice.hpp"
#include "server/analysis/log/pattern.hpp"

namespace opflake::rerun {
namespace {

// An element's noise is the greatest of a few samples, and the judged elements are the worst of many. So a rounding
// error is typically one or two times its noise, and a rare one several times that.
constexpr double kTypicalOverNoise = 4;
constexpr double kWorstOverNoise = 16;
constexpr double kDoubtfulExcess = 1.5;

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + values.size() / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

double step_at(double magnitude, Dtype dtype) {
  const int lowest_exponent = dtype == Dtype::f64 ? -1022 : dtype == Dtype::f16 ? -14 : -126;
  return std::ldexp(2 * unit_roundoff(dtype), std::max(std::ilogb(magnitude), lowest_exponent));
}

// Rounding that costs over half of the digits is an unstable algorithm, however noisy that is. The second term is for
// results that cancel to nearly nothing.
double rounding_ceiling(const Comparison& compared) {
  const double roundoff = unit_roundoff(compared.dtype);
  return std::max(std::min(16 * std::sqrt(roundoff), 0.1) * compared.scale,
                  256 * roundoff * (compared.scale > 0 ? compared.input_scale : std::max(compared.input_scale, 1.0)));
}

struct Excess {
  double over_allowed = 0;  // rounding explains up to 1
  double typical = 0;       // error over noise
  double noise = 0;         // the greatest
};

Excess excess_over(const Comparison& compared, std::vector<double> noise) {
  std::vector<double> magnitudes, relative, ratios;
  for (std::size_t i = 0; i < noise.size(); ++i) {
    const double magnitude = std::max(std::abs(compared.actual[i]), std::abs(compared.expected[i]));
    magnitudes.push_back(magnitude);
    noise[i] = std::max(noise[i], step_at(magnitude, compared.dtype));
    relative.push_back(magnitude > 0 ? noise[i] / magnitude : 0);
  }
  // An element that by chance did not move borrows from the rest, but a small one no more than its share.
  const double usual = median_of(noise), usual_relative = median_of(relative);
  for (std::size_t i = 0; i < noise.size(); ++i) {
    const double floor = std::min(usual, usual_relative * magnitudes[i]);
    ratios.push_back(std::abs(compared.actual[i] - compared.expected[i]) / std::max(noise[i], floor));
  }
  const double typical = median_of(ratios);
  return {std::max(typical / kTypicalOverNoise, std::ranges::max(ratios) / kWorstOverNoise), typical,
          std::ranges::max(noise)};
}

// In a sum of more terms than the perturbation has steps, only that share of the roundings changes. Where the larger
// perturbation did find more noise than one step, the rest is made up, but not past a random walk of that length.
std::vector<double> noise_of_sums(const Comparison& compared) {
  constexpr double kMirroredSteps = 2048;
  const double terms = std::max(compared.input_size, compared.size);
  const bool grew = median_of(compared.sum_noise) >= 2 * median_of(compared.step_noise);
  std::vector<double> noise;
  for (std::size_t i = 0; i < compared.sum_noise.size(); ++i) {
    const double walk = unit_roundoff(compared.dtype) * std::sqrt(terms) * std::abs(compared.expected[i]) / 2;
    const double whole = grew ? std::min(compared.sum_noise[i] * std::sqrt(terms / kMirroredSteps), walk) : 0;
    noise.push_back(std::max({compared.step_noise[i], compared.sum_noise[i], whole}));
  }
  return noise;
}

Harm explained(const Comparison& compared, const Excess& excess, std::string_view change) {
  const double envelope =
      std::min({compared.error / excess.over_allowed, kWorstOverNoise * excess.noise, rounding_ceiling(compared)});
  return {Severity::rounding, true, std::max(envelope, compared.error),
          fmt::format("The error of {:.3g} is within the measured noise: {} moves the same elements by up to {:.3g}.",
                      compared.error, change, excess.noise)};
}

Harm measured_harm(const Comparison& compared) {
  const Excess step = excess_over(compared, compared.step_noise);
  const std::string_view dtype = name_of(compared.dtype);
  if (step.over_allowed <= 1) return explained(compared, step, fmt::format("changing the data by one {} step", dtype));

  // Either test alone would excuse a bug: a kink or a steep curve also bends, and a faulty float32 kernel also
  // vanishes in float64.
  const bool vanishes = compared.wide_error && *compared.wide_error <= compared.error / kWorstOverNoise;
  // An intermediate such as exp(x) or x + 1 absorbs a step of a small element, and leaves its own rounding there.
  // An error far below that size has some other cause.
  const double scale_step = step_at(compared.scale, compared.dtype);
  if (vanishes && compared.error <= kTypicalOverNoise * scale_step && compared.error >= scale_step / kWorstOverNoise) {
    return {Severity::rounding, true, kTypicalOverNoise * scale_step,
            fmt::format("The error of {:.3g} is within four {} steps of the largest value, and vanishes in float64.",
                        compared.error, dtype)};
  }
  bool doubtful = vanishes || step.over_allowed <= kDoubtfulExcess;
  if (compared.sum_noise.size() == compared.step_noise.size()) {
    const Excess sum = excess_over(compared, noise_of_sums(compared));
    if (sum.over_allowed <= 1 && (vanishes || compared.dtype == Dtype::f64)) {
      return explained(compared, sum, "making its sums round differently");
    }
    doubtful = doubtful || (sum.over_allowed <= 1 && !compared.wide_error);
  }
  return {doubtful ? Severity::unknown : Severity::wrong_result, true, compared.error / step.over_allowed,
          fmt::format(
              "The error of {:.3g} is {:.3g} times what changing the data by one {} step does to the same elements{}.",
              compared.error, std::max(step.typical, step.over_allowed * kTypicalOverNoise), dtype,
              vanishes              ? ", yet it vanishes in float64"
              : compared.wide_error ? ", and it stays in float64"
                                    : "")};
}

// Twice what was seen: as a relative bound where the error follows the magnitude, and else as an absolute one.
Advice advice_for(const Comparison& compared) {
  double relative = 0;
  for (std::size_t i = 0; i < compared.expected.size(); ++i) {
    relative = std::max(relative, std::abs(compared.actual[i] / compared.expected[i] - 1));
  }
  const Framework framework = analysis::framework_named(compared.syntax);
  if (relative * compared.scale <= 8 * compared.error && relative < 1) {
    return analysis::advise_bound(framework, compared.atol, std::max(compared.rtol, 2 * relative));
  }
  return analysis::advise_bound(framework, std::max(compared.atol, 2 * compared.error), compared.rtol);
}

}  // namespace

Harm harm_of(const Comparison& compared) {
  const auto wrong = [](std::string reason) { return Harm{Severity::wrong_result, true, {}, std::move(reason)}; };
  if (compared.structural)
    return wrong("The two sides differ in shape, type or an exact value, which rounding cannot do.");
  if (is_integer(compared.dtype)) {
    return wrong(
        fmt::format("{} of {} integers differ, by up to {:.3g}.", compared.wrong, compared.size, compared.error));
  }
  const auto finite = [](double value) { return std::isfinite(value); };
  if (!finite(compared.error) || !std::ranges::all_of(compared.actual, finite) ||
      !std::ranges::all_of(compared.expected, finite)) {
    return wrong("A wrong element is NaN or infinite.");
  }
  if (compared.error > rounding_ceiling(compared)) {
    return wrong(fmt::format("The error of {:.3g}, on values up to {:.3g}, is far beyond stable {} rounding.",
                             compared.error, compared.scale, name_of(compared.dtype)));
  }
  const std::size_t count = compared.step_noise.size();
  if (count == 0 || compared.actual.size() != count || compared.expected.size() != count) return {};
  return measured_harm(compared);
}

Harm harm_of(const Noise& noise) {
  const std::span comparisons(noise.comparisons);
  Harm worst = harm_of(comparisons.front());
  for (const Comparison& later : comparisons.subspan(1)) {
    Harm harm = harm_of(later);
    if (harm.severity <= worst.severity) continue;
    harm.reason = "Past this failure, a later comparison in the test fails too. " + harm.reason;
    worst = {harm.severity, true, worst.envelope, harm.reason};
  }
  if (worst.severity == Severity::rounding && noise.fails_later) {
    worst.severity = Severity::unknown;
    worst.reason += " But past this comparison the test fails in another way.";
  } else if (worst.severity == Severity::rounding && !noise.complete) {
    worst.reason += " The rest of the test did not run, so this does not clear it.";
  }
  return worst;
}

Class class_of(Severity severity) {
  if (severity == Severity::rounding) return Class::tolerance_marginal;
  return severity == Severity::unknown ? Class::inconclusive : Class::defect;
}

void describe_comparison(const Comparison& compared, const Harm& harm, Finding& finding) {
  finding.advice.reset();
  if (compared.structural) return;
  finding.error = ErrorFigure{compared.error, compared.line ? std::nullopt : std::optional(compared.atol)};
  finding.envelope = harm.envelope;
  finding.shape = compared.shape;
  if (!is_integer(compared.dtype)) finding.dtype = compared.dtype;
  finding.verdict.evidence.push_back(
      compared.wrong == 1
          ? fmt::format("1 of {} elements is wrong, at flat index {}.", compared.size, compared.first_wrong)
          : fmt::format("{} of {} elements are wrong, between flat indices {} and {}.", compared.wrong, compared.size,
                        compared.first_wrong, compared.last_wrong));
  if (harm.severity == Severity::rounding) finding.advice = advice_for(compared);
  if (!compared.shown) return;
  finding.tensors = compared.shown;
  if (harm.severity != Severity::wrong_result) return;
  const double noise = harm.envelope.value_or(kWorstOverNoise * unit_roundoff(compared.dtype) * compared.scale);
  const std::size_t row = compared.shown->shape.size() > 1 ? compared.shown->shape.back() : 0;
  if (const auto pattern = analysis::find_pattern(compared.shown->expected, compared.shown->actual, noise, row)) {
    finding.pattern = pattern->name;
    finding.verdict.evidence.push_back(pattern->description);
  }
}

}  // namespace opflake::rerun
