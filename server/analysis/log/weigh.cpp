#include "server/analysis/log/weigh.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/analysis/log/pattern.hpp"

namespace opflake::analysis {
namespace {

// docs/log-verdicts.md gives the reasons for these.
constexpr double kNearBound = 10;  // times the test's bound
constexpr double kFarFromBound = 100;
constexpr double kGrazing = 1.5;
constexpr double kGross = 0.1;             // of the output's scale
constexpr double kHalfPrecision = 0x1p-8;  // of the scale: what f16 or TF32 inside an f32 op can cost
constexpr double kCostSteps = 16;          // roundings of the cost, in a finite difference
constexpr double kFewUlps = 16;
constexpr double kManyUlps = 0x1p17;

bool is_half(Dtype dtype) { return dtype == Dtype::f16 || dtype == Dtype::bf16; }

/// Collects one comparison's verdict. Each rule returns true if it decided.
class Scales {
 public:
  Scales(const Comparison& comparison, const Evidence& evidence, const std::optional<Surrogate>& surrogate)
      : comparison_(comparison), evidence_(evidence), surrogate_(surrogate), found_(measure(comparison, evidence)) {}

  Weighing weigh() {
    if (comparison_.mismatched && comparison_.total)
      note("{} of {} elements fail.", *comparison_.mismatched, *comparison_.total);
    for (const auto rule : {&Scales::non_finite, &Scales::gradient, &Scales::ulps, &Scales::bare_figure,
                            &Scales::patterned, &Scales::integers, &Scales::magnitude}) {
      if ((this->*rule)()) break;
    }
    result_.measure = found_;
    return std::move(result_);
  }

 private:
  template <class... Args>
  bool decide(Size size, fmt::format_string<Args...> summary, Args&&... args) {
    result_.size = size;
    result_.summary = fmt::format(summary, std::forward<Args>(args)...);
    return true;
  }

  template <class... Args>
  void note(fmt::format_string<Args...> fact, Args&&... args) {
    result_.facts.push_back(fmt::format(fact, std::forward<Args>(args)...));
  }

  bool within(double times) const { return found_.over_bound && *found_.over_bound <= times; }
  bool beyond(double times) const {
    return !within(times) && (found_.over_bound || comparison_.metric == Metric::absolute);
  }
  double unit() const { return unit_roundoff(found_.dtype); }
  std::string_view dtype() const { return name_of(found_.dtype); }
  bool may_be_narrower() const { return !found_.dtype_known || evidence_.reduced_precision; }

  /// How many roundings of the output's largest value an op of this kind can be off by.
  double allowed_steps() const {
    const OpKind kind = evidence_.op_kind;
    if (is_half(found_.dtype)) return found_.widespread || kind == OpKind::elementwise ? 4 : 8;
    const double steps = kind == OpKind::elementwise ? 16 : kind == OpKind::accumulating ? 256 : 128;
    return steps * (found_.rare ? 4 : 1) * (found_.dtype == Dtype::f64 ? 128 : 1);
  }

  /// The scale that rounding is credited with. A log often shows only the failing elements, and those are the ones
  /// near zero. Of N values spread about zero, the smallest is about 1/N of the largest; but nothing unseen is taken to
  /// be much above 1.
  double credited_scale() const {
    if (found_.scale_seen) return found_.scale;
    if (!found_.value) return within(kNearBound) || (comparison_.bound == 0 && !found_.widespread) ? 1 : 0;
    const bool few = found_.rare && within(kNearBound);
    const double ceiling = few && is_half(found_.dtype) ? (evidence_.op_kind == OpKind::accumulating ? 8 : 2) : 1;
    const double unlisted = within(kNearBound) ? (is_half(found_.dtype) ? 16 : 256) : 1;
    const double elements = comparison_.total ? static_cast<double>(*comparison_.total) : unlisted;
    return std::max(found_.scale, std::min(ceiling, elements * *found_.value));
  }

  /// The largest scale that the output may plausibly have, against which an error is called too large.
  double generous_scale() const {
    if (found_.scale_seen || comparison_.total == 1) return found_.scale;
    if (!comparison_.pairs.empty() && !within(kNearBound) && !found_.rare)
      return std::max(found_.scale, credited_scale());
    return std::max(found_.scale, evidence_.op_kind == OpKind::accumulating && !found_.widespread ? 16.0 : 1.0);
  }

  bool non_finite() {
    if (!found_.non_finite) return false;
    result_.pattern = "non-finite";
    return decide(Size::wrong, "One side is NaN or infinite, which no bound can cover.");
  }

  bool gradient() {
    if (!comparison_.gradient) return false;
    const FiniteDifference& check = *comparison_.gradient;
    const double relative =
        comparison_.metric == Metric::relative
            ? std::abs(*comparison_.error)
            : found_.error.value_or(0) / std::max(found_.scale, comparison_.pairs.empty() ? 1e-3 : 1);
    if (check.cost && check.cost_error && *check.cost != 0) {
      const double step = 2 * unit() * std::exp2(std::floor(std::log2(std::abs(*check.cost))));
      const double steps = *check.cost_error / step;
      note("The costs are about {:.4g}, where one {} step is {:.2g}; the two gradients differ by {:.3g} such steps.",
           *check.cost, dtype(), step, steps);
      if (steps <= kCostSteps && relative < 1)
        return decide(Size::rounding,
                      "The finite difference is noise: the gradients disagree by {:.2g} rounding steps of the cost.",
                      steps);
    }
    if (check.step && check.input && *check.step > std::abs(*check.input) / 10) {
      return decide(Size::unclear,
                    "The step of {:.2g} is coarse for an input of {:.2g}, so the estimate itself may be off.",
                    *check.step, *check.input);
    }
    // Below f64, a difference over a small step can be mostly noise.
    const bool noisy = found_.dtype != Dtype::f64 && !check.cost;
    if (relative >= (noisy ? 0.5 : kGross) && !within(kNearBound / 2)) {
      return decide(Size::wrong, "The analytical gradient is off by {:.3g}% of the numerical one.", 100 * relative);
    }
    return decide(Size::unclear,
                  "The gradients differ by {:.3g}%, and the log does not show whether the finite difference or the "
                  "gradient is off.",
                  100 * relative);
  }

  bool ulps() {
    if (comparison_.metric != Metric::ulp) return false;
    const double count = *comparison_.error;
    if (count <= kFewUlps && !is_half(found_.dtype))
      return decide(Size::rounding, "The error is {:.3g} units in the last place.", count);
    if (count >= kManyUlps && (found_.dtype != Dtype::f64 || count >= kManyUlps * 0x1p29)) {
      return decide(Size::wrong, "The error is {:.3g} units in the last place, far beyond rounding.", count);
    }
    return decide(Size::unclear,
                  "An error of {:.3g} units in the last place is large for rounding, unless the value is near zero.",
                  count);
  }

  // The log gives a figure and its bound, and no values.
  bool bare_figure() {
    const Metric metric = comparison_.metric;
    if (metric == Metric::absolute || (metric != Metric::relative && !comparison_.pairs.empty())) return false;
    const double figure = *comparison_.error;
    const double bound = comparison_.bound.value_or(0);
    if (metric == Metric::over_bound) {
      if (beyond(kFarFromBound) && figure * comparison_.atol.value_or(0) > kGross)
        return decide(Size::wrong, "The error is {:.3g} times its bound.", figure);
      return decide(Size::unclear, "The error is {:.3g} times its bound, on values that the log does not show.",
                    figure);
    }
    if (metric == Metric::floor || figure < 0 || is_integer(found_.dtype) || (metric == Metric::figure && bound >= 1)) {
      return decide(Size::unclear,
                    "A figure of {:.6g} missed its bound of {:.6g}, and the log does not say what it measures.", figure,
                    bound);
    }
    if (metric == Metric::figure && comparison_.scale) return false;
    const double relative = metric == Metric::nmse ? std::sqrt(figure) : figure;
    // A mean over the elements is smaller than the greatest of them.
    const double allowed = unit() * allowed_steps() / (metric == Metric::nmse ? 4 : 1);
    if (metric == Metric::nmse)
      note("NMSE is a squared measure: the error is {:.3g} of the output's root mean square.", relative);
    if (metric != Metric::figure || within(kNearBound))
      result_.envelope = metric == Metric::nmse ? allowed * allowed : allowed;
    if (relative <= allowed &&
        (metric != Metric::figure || within(kNearBound) || bound == 0 || relative <= 8 * unit())) {
      return decide(Size::rounding, "The error of {:.3g} is {:.3g} {} roundings of {}.", relative, relative / unit(),
                    dtype(), metric == Metric::figure ? "a value of 1" : "the value");
    }
    // A relative error can be large only because the value is near zero.
    const bool far = relative > 4 * std::max(allowed, may_be_narrower() ? 0 : kHalfPrecision / 4) &&
                     relative > kHalfPrecision && !within(kFarFromBound);
    if (far || (relative >= kGross && relative > 4 * allowed && !within(kNearBound))) {
      return decide(Size::wrong, "An error of {:.6g} against a bound of {:.6g} is far beyond {} rounding.", figure,
                    bound, dtype());
    }
    return decide(Size::unclear,
                  "An error of {:.6g} against a bound of {:.6g} is more than plain {} rounding, and the log shows no "
                  "values to weigh it by.",
                  figure, bound, dtype());
  }

  // A pattern needs no more than that the elements in it are off by more than the last few digits.
  bool patterned() {
    const PrintedTensor& expected = comparison_.expected;
    const PrintedTensor& actual = comparison_.actual;
    const double noise =
        std::max(expected.resolution, actual.resolution) +
        unit() * found_.scale * (found_.dtype_known ? allowed_steps() : std::min(allowed_steps(), 128.0));
    const bool whole = expected.complete && actual.complete;
    const std::size_t row = whole && !expected.shape.empty() ? expected.shape.back() : 0;
    const auto shown = find_pattern(expected.values, actual.values, noise, row);
    const auto pattern = shown && (whole || shown->name != "tail") ? shown : last_elements();
    if (!pattern) return false;
    result_.pattern = pattern->name;
    result_.facts.push_back(pattern->description);
    // A sum that drifts one way scales or shifts all alike, and one element is a tail by chance: size decides those.
    const bool structural = pattern->name == "constant" || pattern->name == "never-written" ||
                            pattern->name == "permutation" || pattern->name == "saturation";
    if (!structural || evidence_.op_kind == OpKind::selecting || !(found_.error > noise)) return false;
    // A narrower type that the log does not name can round small differences away.
    if (found_.dtype == Dtype::f64 && found_.error < 0x1p-17 * found_.scale) return false;
    result_.size = Size::wrong;
    result_.summary = pattern->description;
    result_.facts.back() = fmt::format("The greatest difference shown is {:.3g}; {} rounding explains {:.2g}.",
                                       *found_.error, dtype(), noise);
    return true;
  }

  // PyTorch prints no values, but does say where the worst one is.
  std::optional<Pattern> last_elements() const {
    if (comparison_.index.size() != 1 || !comparison_.total || !comparison_.mismatched || !found_.rare)
      return std::nullopt;
    const std::int64_t total = *comparison_.total;
    if (*comparison_.mismatched >= 64 || comparison_.index.front() < total - *comparison_.mismatched || total % 16 == 0)
      return std::nullopt;
    return Pattern{"tail", fmt::format("The {} wrong of {} elements {} at the very end, past the last full vector.",
                                       *comparison_.mismatched, total, comparison_.mismatched == 1 ? "is" : "are")};
  }

  bool integers() {
    if (!found_.error) return decide(Size::unclear, "The log does not show how far apart the values are.");
    const double error = *found_.error;
    if (evidence_.op_kind == OpKind::selecting && (is_integer(found_.dtype) || comparison_.integers)) {
      return decide(Size::unclear, "Another index was chosen, which a near tie can cause as well as a wrong result.");
    }
    if (!is_integer(found_.dtype)) return false;
    // Dequantised values, whose step the log does not give.
    if (error != std::floor(error) || (comparison_.bound > 0 && !comparison_.integers && comparison_.bound < 1)) {
      const bool gross = error >= kGross * generous_scale() && beyond(kNearBound / 2);
      if (gross)
        return decide(Size::wrong, "An error of {:.4g} is too large for one step of {} quantisation.", error, dtype());
      return decide(Size::unclear, "An error of {:.4g} may or may not be one step of {} quantisation.", error, dtype());
    }
    if (error <= 1 || within(2))
      return decide(Size::unclear,
                    "Integers differ by {:.0f}, which a value rounded the other way can cause as well as a bug.",
                    error);
    return decide(Size::wrong, "Integers differ by {:.0f}, which rounding cannot cause.", error);
  }

  bool magnitude() {
    const double error = *found_.error;
    const double scale = credited_scale();
    const double smallest = found_.dtype == Dtype::f16                          ? 0x1p-24
                            : found_.dtype == Dtype::f64 || !found_.dtype_known ? 0x1p-1074
                                                                                : 0x1p-149;
    const double envelope = std::max(allowed_steps() * unit() * scale, 2 * smallest);
    result_.envelope = envelope;
    if (!found_.dtype_known) note("The log names no dtype, so f32 is assumed.");
    if (scale > 0) {
      note("The values reach {}{:.3g}, so the error is {:.3g} {} roundings of the largest; up to {:.0f} are plausible.",
           scale > found_.scale ? "an estimated " : "", scale, error / (unit() * scale), dtype(), allowed_steps());
    }
    if (by_surrogate(error, envelope)) return true;
    if (error + found_.resolution <= envelope && !found_.partial) {
      if (evidence_.op_kind == OpKind::exact && error > 0 && !may_be_narrower() && !is_half(found_.dtype) &&
          error > 2 * unit() * scale) {
        return decide(Size::unclear,
                      "The error of {:.3g} is small, but {} only moves values and should not round at all.", error,
                      evidence_.op);
      }
      if (error == 0)
        return decide(Size::rounding, "The two sides agree in every printed digit, to within {:.2g}.",
                      found_.resolution);
      return decide(Size::rounding, "The error of {:.3g} is within {} rounding ({:.2g}), so the bound is too tight.",
                    error, dtype(), envelope);
    }
    // An ill-conditioned problem loses digits in f64 too; its worst elements then just cross a bound that suited the
    // rest.
    if (found_.share <= 0.01 && found_.share && within(kGrazing) && error <= 512 * unit_roundoff(Dtype::f32) * scale &&
        !found_.partial) {
      return decide(Size::rounding, "A few elements pass the bound by {:.2g}%, and still agree to {:.1g} of the scale.",
                    100 * std::max(*found_.over_bound - 1, 0.0), error / scale);
    }
    if (too_large(error - found_.resolution)) {
      if (found_.scale == 0)
        return decide(Size::wrong, "The error of {:.4g} is far beyond {} rounding.", error, dtype());
      return decide(Size::wrong, "The error of {:.4g}, on values of {:.3g} or more, is far beyond {} rounding.", error,
                    found_.scale, dtype());
    }
    if (error <= found_.resolution || (found_.partial && error <= envelope))
      return decide(Size::unclear, "The log does not show the error: the values that it prints agree.");
    return decide(Size::unclear,
                  "The error of {:.3g} is more than plain {} rounding explains, but within what a narrower type or an "
                  "ill-conditioned input can cause.",
                  error, dtype());
  }

  bool too_large(double error) const {
    const double relative = error / generous_scale();
    if (!(relative > 4 * allowed_steps() * unit()) || error <= 0) return false;
    if (relative >= kGross)
      return !(found_.rare && within(kNearBound / 2) && !found_.scale_seen) &&
             (!may_be_narrower() || !within(2) || found_.scale_seen || relative >= 0.5);
    if (within(kNearBound) && !found_.widespread && result_.pattern != "tail") return false;
    if (may_be_narrower())
      return relative > kHalfPrecision &&
             (evidence_.reduced_precision ? relative > 16 * kHalfPrecision : !within(kFarFromBound));
    // No sum is there to amplify an error, and no library narrows such an op by itself.
    if (evidence_.op_kind == OpKind::elementwise || evidence_.op_kind == OpKind::exact) {
      if (found_.widespread && relative > 1024 * unit_roundoff(Dtype::f32)) return true;
    }
    return relative > (found_.dtype == Dtype::f64 ? kHalfPrecision / 16 : kHalfPrecision);
  }

  // A surrogate's sizes are made up unless oneDNN described the call, and only then can it overrule the rule of thumb.
  bool by_surrogate(double error, double envelope) {
    if (!surrogate_ || !(surrogate_->scale > 0) || !(surrogate_->envelope > 0)) return false;
    const double share = surrogate_->envelope / surrogate_->scale;
    note("On made-up inputs, rounding moves {} by up to {:.2g} of its output's scale.", evidence_.op, share);
    if (!surrogate_->same_problem || found_.partial || evidence_.reduced_precision) return false;
    const double measured =
        share *
        (found_.scale_seen
             ? found_.scale
             : std::max(found_.scale, std::min(surrogate_->scale, static_cast<double>(comparison_.total.value_or(1)) *
                                                                      found_.value.value_or(0))));
    if (error > envelope && error <= measured && result_.pattern.empty() && !is_half(found_.dtype)) {
      result_.envelope = measured;
      return decide(Size::rounding,
                    "The error of {:.3g} is within what rounding does to this {} on made-up inputs ({:.2g}).", error,
                    evidence_.op, measured);
    }
    if (error <= envelope && error > 8 * measured && found_.scale_seen) {
      result_.envelope = measured;
      return decide(Size::unclear,
                    "The error of {:.3g} is small, but {:.0f} times what rounding does to this {} on made-up inputs.",
                    error, error / measured, evidence_.op);
    }
    return false;
  }

  const Comparison& comparison_;
  const Evidence& evidence_;
  const std::optional<Surrogate>& surrogate_;
  Measure found_;
  Weighing result_;
};

}  // namespace

Weighing weigh(const Comparison& comparison, const Evidence& evidence, const std::optional<Surrogate>& surrogate) {
  return Scales(comparison, evidence, surrogate).weigh();
}

}  // namespace opflake::analysis
