// Rules that go by the kind of a mismatch, whatever its size.

#include <algorithm>

#include "server/analysis/log/pattern.hpp"
#include "server/analysis/log/rules.hpp"

namespace opflake::analysis {
namespace {

// PyTorch prints no values, but does say where the worst one is.
std::optional<Pattern> tail_by_index(const Comparison& comparison, const Measure& found) {
  if (comparison.index.size() != 1 || !comparison.total || !comparison.mismatched || !found.rare) return std::nullopt;
  const std::int64_t total = *comparison.total;
  if (*comparison.mismatched >= 64 || comparison.index.front() < total - *comparison.mismatched || total % 16 == 0)
    return std::nullopt;
  return Pattern{"tail", fmt::format("The error is at the very end of {} elements, past the last full vector.", total)};
}

}  // namespace

bool impossible_rule(Hearing& hearing) {
  const PrintedTensor& expected = hearing.comparison.expected;
  const PrintedTensor& actual = hearing.comparison.actual;
  if (hearing.found.non_finite) {
    hearing.result.pattern = "non-finite";
    return hearing.decide(Size::wrong, "One side is NaN or infinite, which no bound can cover.");
  }
  const bool sizes_differ = expected.complete && actual.complete && expected.values.size() != actual.values.size() &&
                            std::min(expected.values.size(), actual.values.size()) > 1;
  return (sizes_differ || hearing.comparison.misshapen) &&
         hearing.decide(Size::wrong, "The two sides have different shapes.");
}

bool pattern_rule(Hearing& hearing) {
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  const PrintedTensor& expected = comparison.expected;
  const double noise = found.resolution + found.allowance() * found.scale;
  const bool whole = expected.complete && comparison.actual.complete;
  const std::size_t row = whole && !expected.shape.empty() ? expected.shape.back() : 0;
  const auto shown = find_pattern(expected.values, comparison.actual.values, noise, row);
  const auto pattern = shown && (whole || shown->name != "tail") ? shown : tail_by_index(comparison, found);
  if (!pattern) return false;
  result.pattern = pattern->name;
  // A sum that drifts one way scales or shifts all alike, and one element is a tail by chance: size decides those.
  const bool structural = pattern->name == "constant" || pattern->name == "never-written" ||
                          pattern->name == "permutation" || pattern->name == "saturation";
  // A narrower type that the log does not name can round small differences away.
  const bool narrowed = found.dtype == Dtype::f64 && found.error < 0x1p-17 * found.scale;
  if (!structural || narrowed || evidence.op_kind == OpKind::selecting || !(found.error > noise)) {
    result.facts.push_back(pattern->description);
    return false;
  }
  hearing.note("The greatest difference is {:.3g}; {} rounding explains {:.2g}.", *found.error, hearing.dtype(), noise);
  return hearing.decide(Size::wrong, "{}", pattern->description);
}

bool unmeasured_rule(Hearing& hearing) {
  const Measure& found = hearing.found;
  return (!found.error || (found.error == 0 && found.resolution == 0)) &&
         hearing.decide(Size::unclear, "The text does not show how far apart the values are.");
}

bool integer_rule(Hearing& hearing) {
  const auto& [comparison, evidence, surrogate, found, result] = hearing;
  if (evidence.op_kind == OpKind::selecting && (is_integer(found.dtype) || comparison.integers)) {
    return hearing.decide(Size::unclear,
                          "Another index was chosen, which a near tie can cause as well as a wrong result.");
  }
  if (!is_integer(found.dtype)) return false;
  const double error = *found.error;
  if (error != std::floor(error)) {
    // Dequantised values, whose step the log does not give.
    if (error >= kGross * found.generous_scale && !found.within(kNearBound / 2)) {
      return hearing.decide(Size::wrong, "An error of {:.4g} is too large for one step of {} quantisation.", error,
                            hearing.dtype());
    }
    return hearing.decide(Size::unclear, "An error of {:.4g} may or may not be one step of {} quantisation.", error,
                          hearing.dtype());
  }
  if (error <= 1 || found.within(2)) {
    return hearing.decide(Size::unclear,
                          "Integers differ by {:.0f}, which a value rounded the other way can cause as well as a bug.",
                          error);
  }
  return hearing.decide(Size::wrong, "Integers differ by {:.0f}, which rounding cannot cause.", error);
}

}  // namespace opflake::analysis
