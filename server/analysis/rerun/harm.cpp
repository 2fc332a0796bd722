#include "server/analysis/rerun/harm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "server/analysis/rerun/floor.hpp"

namespace opflake::rerun {
namespace {

using analysis::Shows;

// Up to this many floors, a kernel may be sound and the floor too low: it is measured from a few runs, on the inputs
// that the test's own code shows.
constexpr double kGreyBand = 4;
// Beyond this many, the digits are lost even if a trace finds no op that could lose them.
constexpr double kFarBeyond = 32;

bool is_whole(const TrialComparison& compared) {
  const std::size_t picks = compared.magnitudes.size();
  const auto fits = [&](const std::vector<double>& figures) {
    return figures.empty() || (figures.size() == picks && std::ranges::all_of(figures, [](double figure) {
                                 return figure >= 0 && std::isfinite(figure);
                               }));
  };
  return picks > 0 && compared.actual.size() == picks && compared.expected.size() == picks &&
         fits(compared.magnitudes) && std::isfinite(compared.scale + compared.operand_scale) &&
         fits(compared.response) && fits(compared.total_response) && fits(compared.jitter);
}

// The problem's conditioning is unknown, so only an error that costs half of the type's digits is surely a fault.
Harm without_inputs(const TrialComparison& compared) {
  const double scale = std::max(compared.scale, compared.operand_scale);
  if (scale > 0 && compared.error > std::min(16 * std::sqrt(unit_roundoff(compared.dtype)), 0.1) * scale) {
    return {Shows::wrong_result, fmt::format("The error of {:.3g}, on values up to {:.3g}, is far beyond {} rounding.",
                                             compared.error, scale, name_of(compared.dtype))};
  }
  return {Shows::doubt, fmt::format("The error of {:.3g} is more than a few {} steps. The test has no input that "
                                    "opflake can vary, so it cannot tell what a sound kernel would do.",
                                    compared.error, name_of(compared.dtype))};
}

Harm beyond_floor(const Floor& floor, std::string_view dtype) {
  const std::string figures =
      fmt::format("it errs by {:.3g} where a sound {} kernel errs by at most {:.3g}", floor.error, dtype, floor.floor);
  if (floor.excess > kGreyBand && floor.mostly_jitters) {
    return {floor.excess > kFarBeyond ? Shows::wrong_result : Shows::lost_digits,
            fmt::format("The kernel loses {:.1f} digits that the problem does not: {}.", floor.digits, figures),
            floor.envelope};
  }
  if (floor.excess > kGreyBand)
    return {Shows::wrong_result, fmt::format("Rounding does not explain the error: {}.", figures), floor.envelope};
  return {floor.jitters ? Shows::grey_band : Shows::doubt,
          fmt::format("The kernel may lose {:.1f} digits that the problem does not: {}, which is too close to tell.",
                      floor.digits, figures),
          floor.envelope};
}

// Empty if there is none.
std::string_view doubt_within_floor(const TrialComparison& compared, const Floor& floor) {
  if (compared.ambiguity == Ambiguity::narrowed)
    return "the inputs are of a finer type, and the test does not ask for this one";
  if (compared.ambiguity == Ambiguity::cancels)
    return "the value that should be zero may come from a formula that loses digits";
  if (floor.may_cancel) return "the kernel subtracts nearly equal values, which may be the cause";
  if (floor.is_drowned) return "the kernel is too noisy to be sure of that";
  return floor.is_plain || floor.jitters ? "" : "it is systematic: it does not change with the inputs as rounding does";
}

}  // namespace

std::optional<Harm> evident_harm(const TrialComparison& compared) {
  const auto wrong = [](std::string reason) { return Harm{Shows::wrong_result, std::move(reason)}; };
  if (compared.structural)
    return wrong("The two sides differ in shape, type or an exact value, which rounding cannot do.");
  if (is_integer(compared.dtype)) {
    return wrong(
        fmt::format("{} of {} integers differ, by up to {:.3g}.", compared.wrong, compared.size, compared.error));
  }
  const auto finite = [](double value) { return std::isfinite(value); };
  if (finite(compared.error) && std::ranges::all_of(compared.actual, finite) &&
      std::ranges::all_of(compared.expected, finite)) {
    return std::nullopt;
  }
  return wrong("A wrong element is NaN or infinite.");
}

Harm measured_harm(const TrialComparison& compared) {
  if (const std::optional<Harm> evident = evident_harm(compared)) return *evident;
  if (!is_whole(compared)) return {Shows::doubt, "The measurement is incomplete."};
  const Floor floor = floor_of(compared);
  const std::string_view dtype = name_of(compared.dtype);
  if (!floor.is_plain && compared.response.empty()) return without_inputs(compared);
  if (floor.excess > 1) return beyond_floor(floor, dtype);
  if (const std::string_view doubt = doubt_within_floor(compared, floor); !doubt.empty()) {
    return {Shows::doubt, fmt::format("The error of {:.3g} is no more than a sound {} kernel's, but {}.",
                                      compared.error, dtype, doubt)};
  }
  return {Shows::rounding,
          fmt::format("The bound is too tight: the error is {:.3g}, and a sound {} kernel may err by {:.3g} here.",
                      floor.error, dtype, floor.floor),
          std::max(floor.envelope, compared.error)};
}

}  // namespace opflake::rerun
