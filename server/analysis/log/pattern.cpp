#include "server/analysis/log/pattern.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "storage/model/evidence.hpp"

namespace opflake::analysis {
namespace {

// Fewer elements than this fit a pattern by chance.
constexpr std::size_t kFewestForPattern = 4;

struct ComparedTensors {
  std::span<const double> expected;
  std::span<const double> actual;
  double noise;
  std::size_t row;
  std::vector<std::size_t> wrong;

  bool all_wrong(auto holds) const { return std::ranges::all_of(wrong, holds); }
  bool mostly_wrong() const { return wrong.size() >= kFewestForPattern && 2 * wrong.size() > actual.size(); }
};

// Without the NaNs that both sides have.
std::ranges::min_max_result<double> range_of(std::span<const double> values) {
  std::ranges::min_max_result<double> range{NAN, NAN};
  for (double value : values) range = {std::fmin(range.min, value), std::fmax(range.max, value)};
  return range;
}

std::optional<Pattern> non_finite(const ComparedTensors& sides) {
  const auto count = std::ranges::count_if(
      sides.wrong, [&](std::size_t i) { return !std::isfinite(sides.actual[i]) || !std::isfinite(sides.expected[i]); });
  if (count == 0) return std::nullopt;
  return Pattern{"non-finite",
                 fmt::format("{} of {} elements are NaN or infinite on one side only.", count, sides.actual.size())};
}

std::optional<Pattern> constant(const ComparedTensors& sides) {
  const auto [low, high] = range_of(sides.actual);
  if (sides.actual.size() < kFewestForPattern || low != high) return std::nullopt;
  if (low == 0) return Pattern{"never-written", fmt::format("All {} output elements are zero.", sides.actual.size())};
  const auto [least, most] = range_of(sides.expected);
  if (most - least <= sides.noise) return std::nullopt;
  return Pattern{"constant",
                 fmt::format("The output is the constant {:.8g}, where values from {:.8g} to {:.8g} are expected.", low,
                             least, most)};
}

std::optional<Pattern> permutation(const ComparedTensors& sides) {
  std::vector<double> wanted;
  std::vector<double> got;
  for (std::size_t i : sides.wrong) {
    wanted.push_back(sides.expected[i]);
    got.push_back(sides.actual[i]);
  }
  std::ranges::sort(wanted);
  std::ranges::sort(got);
  if (!std::ranges::equal(wanted, got, [&](double a, double b) { return std::abs(a - b) <= sides.noise; })) {
    return std::nullopt;
  }
  return Pattern{"permutation", fmt::format("{} elements have the right values in the wrong places.", got.size())};
}

std::optional<Pattern> saturation(const ComparedTensors& sides) {
  const auto range = range_of(sides.actual);
  const auto clamped = [&](std::size_t i) {
    return sides.actual[i] != 0 && sides.actual[i] == std::clamp(sides.expected[i], range.min, range.max);
  };
  const auto shared = [&](double limit) {
    return std::ranges::count_if(sides.wrong, [&](std::size_t i) { return sides.actual[i] == limit; }) > 1;
  };
  if (range.min == range.max || !sides.all_wrong(clamped) || !(shared(range.min) || shared(range.max)))
    return std::nullopt;
  return Pattern{"saturation", fmt::format("{} elements are clamped to the range {:.6g} to {:.6g}.", sides.wrong.size(),
                                           range.min, range.max)};
}

// The elements that a vector loop leaves to its remainder code: the last few of the tensor, or of every row.
std::optional<Pattern> tail(const ComparedTensors& sides) {
  constexpr std::size_t kWidestVector = 64;
  for (const std::size_t row : {sides.actual.size(), sides.row}) {
    if (row < kFewestForPattern || sides.actual.size() % row != 0) continue;
    std::size_t first = row;
    for (std::size_t i : sides.wrong) first = std::min(first, i % row);
    const std::size_t length = row - first;
    const std::size_t rows = sides.actual.size() / row;
    if (length >= kWidestVector || 2 * length > row || 2 * sides.wrong.size() <= length * rows) continue;
    return Pattern{"tail", fmt::format("Only the last {} of {}{} elements are wrong.", length,
                                       rows > 1 ? "each row's " : "", row)};
  }
  return std::nullopt;
}

std::optional<Pattern> unwritten(const ComparedTensors& sides) {
  if (sides.wrong.size() < 2 || !sides.all_wrong([&](std::size_t i) { return sides.actual[i] == 0; })) {
    return std::nullopt;
  }
  return Pattern{"never-written", fmt::format("All {} wrong elements are zero.", sides.wrong.size())};
}

// The value that `measure` gives for every wrong element, to within a tenth.
std::optional<double> common_value(const ComparedTensors& sides, auto measure) {
  const double first = measure(sides.wrong.front());
  const auto agrees = [&](std::size_t i) { return std::abs(measure(i) - first) <= 0.1 * std::abs(first); };
  return sides.mostly_wrong() && std::isfinite(first) && sides.all_wrong(agrees) ? std::optional(first) : std::nullopt;
}

std::optional<Pattern> bias(const ComparedTensors& sides) {
  const auto offset = common_value(sides, [&](std::size_t i) { return sides.actual[i] - sides.expected[i]; });
  if (!offset) return std::nullopt;
  return Pattern{"bias", fmt::format("{} elements are all off by about {:+.3g}.", sides.wrong.size(), *offset)};
}

std::optional<Pattern> scaled(const ComparedTensors& sides) {
  const auto excess = common_value(sides, [&](std::size_t i) { return sides.actual[i] / sides.expected[i] - 1; });
  if (!excess) return std::nullopt;
  return Pattern{"scale", fmt::format("{} elements are all about {:.7g} times their expected value.",
                                      sides.wrong.size(), 1 + *excess)};
}

std::optional<Pattern> narrower_type(const ComparedTensors& sides) {
  if (!sides.mostly_wrong()) return std::nullopt;
  double scale = 0;
  for (double value : sides.expected) scale = std::max(scale, std::abs(value));
  for (const Dtype dtype : {Dtype::f32, Dtype::f16, Dtype::bf16}) {
    const double step = unit_roundoff(dtype) * scale;
    const auto within = [&](std::size_t i) { return std::abs(sides.actual[i] - sides.expected[i]) <= 2 * step; };
    const auto far_within = [&](std::size_t i) { return std::abs(sides.actual[i] - sides.expected[i]) <= step / 4; };
    if (sides.all_wrong(within) && !sides.all_wrong(far_within)) {
      return Pattern{"narrower-type", fmt::format("The errors are the size of rounding to {}.", name_of(dtype))};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Pattern> find_pattern(std::span<const double> expected, std::span<const double> actual, double noise,
                                    std::size_t row) {
  const std::size_t size = std::min(expected.size(), actual.size());
  ComparedTensors sides{expected.first(size), actual.first(size), noise, row};
  for (std::size_t i = 0; i < size; ++i) {
    if (!(distance(expected[i], actual[i]) <= noise)) sides.wrong.push_back(i);
  }
  if (sides.wrong.empty()) return std::nullopt;
  for (const auto test :
       {non_finite, constant, permutation, saturation, tail, unwritten, bias, scaled, narrower_type}) {
    if (auto pattern = test(sides)) return pattern;
  }
  return std::nullopt;
}

}  // namespace opflake::analysis
