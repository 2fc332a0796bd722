#include "server/analysis/log/weigh.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/analysis/log/parameters.hpp"
#include "server/analysis/log/pattern.hpp"

namespace opflake::analysis {
namespace {

using namespace log_parameters;

template <class... Args>
Claim claim_that(Shows shows, fmt::format_string<Args...> sentence, Args&&... args) {
  return {.shows = shows, .sentence = fmt::format(sentence, std::forward<Args>(args)...)};
}

class Weigher {
 public:
  Weigher(const Comparison& comparison, const Evidence& evidence, Weighing& result)
      : comparison_(comparison), evidence_(evidence), result_(result), found_(result.measure) {}

  Claim weigh() {
    for (const auto rule : {&Weigher::by_kind, &Weigher::as_gradient, &Weigher::by_pattern, &Weigher::as_integers}) {
      if (std::optional<Claim> claim = (this->*rule)()) return std::move(*claim);
    }
    return by_size();
  }

 private:
  std::optional<Claim> by_kind() {
    const PrintedTensor& expected = comparison_.expected;
    const PrintedTensor& actual = comparison_.actual;
    if (found_.non_finite) {
      result_.pattern = "non-finite";
      return claim_that(Shows::wrong_result, "One side is NaN or infinite, which no bound can cover.");
    }
    const auto [shorter, longer] = std::minmax({expected.values.size(), actual.values.size()});
    if (comparison_.misshapen || (expected.complete && actual.complete && shorter > 1 && shorter < longer))
      return claim_that(Shows::wrong_result, "The two sides have different shapes.");
    if (comparison_.exact)
      return claim_that(Shows::wrong_result, "The output is wrong, in a check that rounding cannot fail.");
    if (evidence_.checked == Checked::time && !comparison_.total)
      return claim_that(Shows::unexplained,
                        "The test checks a running time. A busy machine can fail that, and so can slower code.");
    if (evidence_.checked == Checked::random_samples)
      return claim_that(Shows::unexplained,
                        "The check is a statistical test of random samples, which sound code fails now and then.");
    return std::nullopt;
  }

  std::optional<Claim> as_gradient() {
    if (!comparison_.gradient) return std::nullopt;
    const FiniteDifference& check = *comparison_.gradient;
    const double scale = std::max(found_.shown_scale, comparison_.pairs.empty() ? kPastTf32 : kUnseenScale);
    const double relative =
        comparison_.metric == Metric::relative ? std::abs(*comparison_.error) : found_.shown_error.value_or(0) / scale;
    if (check.cost && check.cost_error && std::isnormal(*check.cost) && !found_.half() && relative < 1) {
      const double steps = *check.cost_error / std::ldexp(2 * found_.unit(), std::ilogb(*check.cost));
      if (steps <= kCostSteps)
        return claim_that(
            Shows::looks_like_rounding,
            "The finite difference is noise: the gradients disagree by {:.2g} rounding steps of the cost.", steps);
    }
    const bool coarse = check.step && check.input && *check.step > kGross * std::abs(*check.input);
    const bool noisy = found_.dtype != Dtype::f64 && !check.cost;
    if (!coarse && relative >= (noisy ? kPastNoisyGradient : kGross) && !found_.within(kNearMiss / 2))
      return claim_that(Shows::looks_wrong,
                        "The analytical gradient is off by {:.3g} times the size of the numerical one.", relative);
    return claim_that(Shows::unexplained,
                      "The gradients differ by {:.3g}%, and the text does not show whether the finite difference or "
                      "the gradient is off.",
                      100 * relative);
  }

  std::optional<Claim> by_pattern() {
    const PrintedTensor& expected = comparison_.expected;
    const double noise = found_.resolution + found_.roundoff.low * found_.shown_scale;
    const bool whole = expected.complete && comparison_.actual.complete;
    const std::size_t row = whole && !expected.shape.empty() ? expected.shape.back() : 0;
    const std::optional<Pattern> pattern = find_pattern(expected.values, comparison_.actual.values, noise, row);
    if (!pattern || (!whole && pattern->name == "tail")) return std::nullopt;
    result_.pattern = pattern->name;
    // A sum that drifts one way scales or shifts all alike, and one element is a tail by chance: size decides those.
    const bool structural =
        std::ranges::count(std::array{"constant", "never-written", "permutation", "saturation"}, pattern->name) > 0;
    // A narrower type that the log does not name can round small differences away.
    const bool narrowed = found_.dtype == Dtype::f64 &&
                          found_.shown_error < kUnknownOpSteps * unit_roundoff(Dtype::f32) * found_.shown_scale;
    if (structural && !narrowed && evidence_.op_kind != OpKind::selecting)
      return claim_that(Shows::looks_wrong, "{}", pattern->description);
    result_.facts.push_back(pattern->description);
    return std::nullopt;
  }

  std::optional<Claim> as_integers() {
    if (!is_integer(found_.dtype) && !comparison_.integers) return std::nullopt;
    if (evidence_.op_kind == OpKind::selecting)
      return claim_that(Shows::unexplained,
                        "Another index was chosen. The cause could be a near tie, or a wrong result.");
    const double error = found_.shown_error.value_or(0);
    if (!is_integer(found_.dtype) || error == 0 || error != std::floor(error)) return std::nullopt;
    if (error == 1 || found_.within(kBareMiss))
      return claim_that(
          Shows::unexplained,
          "Integers differ by {:.0f}. The cause could be a value that was rounded the other way, or a bug.", error);
    return claim_that(Shows::wrong_result, "Integers differ by {:.0f}, which rounding cannot cause.", error);
  }

  Claim by_size() {
    const auto& [error, scale, roundoff] = std::tie(found_.error, found_.scale, found_.roundoff);
    const std::string_view dtype = name_of(found_.dtype);
    const double figure = comparison_.error.value_or(found_.shown_error.value_or(0));
    if (!found_.dtype_known) result_.facts.emplace_back("The text names no dtype, so f32 is assumed.");
    if (scale.low > 0 && error.low > 0 && !is_integer(found_.dtype)) {
      result_.facts.push_back(
          fmt::format("The error is {:.3g} {} roundings of the largest value{}; up to {:.0f} are plausible.",
                      error.low / scale.low / found_.unit(), dtype,
                      scale.low > found_.shown_scale ? ", which is estimated" : "", roundoff.low / found_.unit()));
    }
    if (error.low > 0 && error.low >= roundoff.high * scale.high && !is_underflow())
      return claim_that(Shows::looks_wrong, "The error of {:.4g} is far beyond {} rounding.", figure, dtype);
    if (!std::isfinite(error.high))
      return claim_that(Shows::unexplained, "The text does not show how large the error is beside the values.");
    if (is_integer(found_.dtype))
      return claim_that(Shows::unexplained, "An error of {:.4g} may or may not be a step of quantisation.", figure);
    if (error.high > roundoff.low * scale.low && !is_underflow() && !grazes_bound()) {
      return claim_that(Shows::unexplained,
                        "The error of {:.3g} is more than plain {} rounding; a narrower type, larger values or an "
                        "ill-conditioned input could explain it, and so could a bug.",
                        figure, dtype);
    }
    if (const std::string reason = objection(); !reason.empty())
      return claim_that(Shows::unexplained, "The error of {:.3g} is small, but {}.", figure, reason);
    if (figure == 0) return claim_that(Shows::looks_like_rounding, "The two sides agree in every printed digit.");
    return claim_that(Shows::looks_like_rounding,
                      "The error of {:.3g} is what {} rounding can do, so the bound is too tight.", figure, dtype);
  }

  bool is_underflow() const {
    const bool may_be_double = found_.dtype == Dtype::f64 || !found_.dtype_known;
    const double least =
        may_be_double ? std::numeric_limits<double>::denorm_min() : std::numeric_limits<float>::denorm_min();
    return comparison_.metric == Metric::absolute &&
           found_.error.high <= 2 * (found_.dtype == Dtype::f16 ? 0x1p-24 : least);
  }

  // An ill-conditioned problem loses digits in f64 too; its worst elements then just cross a bound that suited the
  // rest. So do those of an f64 op that computes in f32, if the bound is about the size of that type's rounding.
  bool grazes_bound() const {
    const double singles = found_.error.high / found_.scale.low / unit_roundoff(Dtype::f32);
    const bool like_single = found_.dtype == Dtype::f64 && singles > 1 / kElementwiseSteps && singles < kUlpSteps;
    return found_.share && *found_.share <= kGrazingShare && found_.within(kBareMiss) && singles <= 2 * kSumSteps &&
           !like_single;
  }

  // Why an error that is small against the tensor's scale is still not rounding, or nothing.
  std::string objection() const {
    if (!found_.half() && !evidence_.cancels && comparison_.relative > kElementwiseSteps * found_.roundoff.low &&
        !found_.within(kNearMiss))
      return fmt::format("one element is off by {:.2g} of itself, and {} has no cancellation to explain that",
                         *comparison_.relative, evidence_.op);
    const std::vector<ElementPair> elements =
        comparison_.pairs.size() > 4 ? comparison_.pairs : tensor_elements(comparison_);
    const auto count_where = [&](auto smaller) {
      return std::ranges::count_if(elements, [&](const ElementPair& pair) {
        return distance(pair.expected, pair.actual) > 2 * found_.resolution &&
               smaller(std::abs(pair.actual), std::abs(pair.expected));
      });
    };
    const auto [fewer, more] = std::minmax({count_where(std::less()), count_where(std::greater())});
    if (found_.half() && evidence_.op_kind != OpKind::accumulating && fewer == 0 && more > 4)
      return fmt::format("one side is nearer zero in all {} differences, as if it were truncated and not rounded",
                         more);
    // The largest error may be the rounding of a huge element, and hide a wrong small one.
    std::vector<double> sizes;
    const std::vector<ElementPair> printed = tensor_elements(comparison_);
    for (const ElementPair& pair : printed) {
      if (std::isnormal(pair.expected)) sizes.push_back(std::abs(pair.expected));
    }
    const double typical = sizes.empty() ? INFINITY : typical_reach(std::move(sizes));
    for (const auto& [expected, actual] : typical < found_.scale.low ? printed : std::span<const ElementPair>()) {
      const double allowed = found_.resolution + found_.roundoff.low * std::max(typical, std::abs(expected));
      if (distance(expected, actual) > std::max<double>(allowed, std::numeric_limits<float>::min()))
        return fmt::format("one element is {:.6g} in place of {:.6g}", actual, expected);
    }
    return "";
  }

  const Comparison& comparison_;
  const Evidence& evidence_;
  Weighing& result_;
  const Measure& found_;
};

}  // namespace

Weighing weigh(const Comparison& comparison, const Evidence& evidence, const std::optional<Surrogate>& surrogate) {
  Weighing result{.measure = measure(comparison, evidence)};
  Measure& found = result.measure;
  if (comparison.mismatched && comparison.total)
    result.facts.push_back(fmt::format("{} of {} elements fail.", *comparison.mismatched, *comparison.total));
  if (surrogate && surrogate->scale > 0 && surrogate->envelope > 0) {
    const double share = surrogate->envelope / surrogate->scale;
    result.facts.push_back(
        fmt::format("On made-up inputs, rounding moves {} by up to {:.2g} of its output's scale.", evidence.op, share));
    // Only where oneDNN described the call are the lengths of the sums known, and a measurement better than a rule.
    if (surrogate->same_problem && !evidence.reduced_precision && !found.half())
      found.roundoff.low = std::clamp(found.roundoff.low, share, kRareRoom * kLeastGap * share);
  }
  result.claim = Weigher(comparison, evidence, result).weigh();
  return result;
}

}  // namespace opflake::analysis
