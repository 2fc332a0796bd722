#include "probes/ops/noise.hpp"

#include <algorithm>
#include <cmath>

#include "probes/spec/numbers.hpp"

namespace opflake::ops {
namespace {

// Adding terms one after another is the least accurate order. Each step rounds by up to one unit of the running sum,
// and the errors add up like a random walk. Where signs are mixed, that comes to 0.45 units of the summed magnitudes
// (root mean square), whatever the length; where they agree, to 0.3 * sqrt(terms) units of the total. These factors
// leave about one element in a billion outside.
constexpr double kMixedSigns = 6;
constexpr double kOneSign = 2;

// Equal terms round the same way at every step, so their errors do not cancel. Short binary fractions add exactly.
bool adds_one_inexact_term(const spec::OpCase& opcase) {
  bool inexact = false;
  for (const auto& [name, tensor] : opcase.inputs) {
    if (name != "src" && name != "weights") continue;
    const double first = tensor.numbers[0];
    const bool constant = tensor.fill == spec::Fill::data
                              ? std::ranges::all_of(tensor.numbers, [&](double x) { return x == first; })
                              : !tensor.random();
    if (!constant) return false;
    inexact = inexact || std::fmod(first, 0x1p-4) != 0;
  }
  return inexact;
}

Array drift(const Inputs& in, Array terms) {
  return adds_one_inexact_term(in.opcase) ? std::move(terms) / 2 : kOneSign * pow(std::move(terms), 0.5);
}

}  // namespace

Array sum_noise(const Inputs& in, Array magnitudes, const Array& total, Array terms) {
  if (on_integers(in.opcase)) return 0;
  return kMixedSigns * std::move(magnitudes) + drift(in, std::move(terms)) * abs(total);
}

std::optional<double> typical_magnitudes(const Inputs& in, std::string_view first, std::string_view second,
                                         Count terms) {
  constexpr Count kLongSum = 128, kSample = 4096;
  if (terms < kLongSum || !in.opcase.input(first).random() || !in.opcase.input(second).random()) return std::nullopt;
  if (!in.replaced.empty()) return std::nullopt;
  const auto mean_size = [&](std::string_view name) {
    const spec::Tensor& tensor = in.opcase.input(name);
    return mean(
        abs({in.math, {std::min(kSample, spec::product(tensor.shape))}, tensor.dtype, in.stored.find(name)->second}),
        {1});
  };
  double magnitudes = 0;
  (mean_size(first) * mean_size(second) * terms).store(Dtype::f64, &magnitudes, 1);
  return magnitudes;
}

Array biased_sum_noise(const Inputs& in, Array magnitudes, const Array& total, const Array& bias, Count terms) {
  return sum_noise(in, std::move(magnitudes) + abs(bias), abs(total) + abs(bias), terms) + storage_noise(in, total);
}

Array positive_sum_noise(const Inputs& in, const Array& terms, const Array& total) {
  constexpr Count kLongSum = 1024;
  const Count count = terms.size() / total.size();
  Array noise = kMixedSigns + drift(in, count);
  if (count <= kLongSum) return noise;
  // Squares and exponentials have many terms too small to change the running sum at all.
  const Array step = total * unit_roundoff(accumulator_of(in.opcase));
  return noise + where(step > 0, sum(where(step > terms, terms), total.shape()) / step);
}

Array storage_noise(const Inputs& in, const Array& value) {
  const Dtype dtype = in.opcase.src().dtype;
  const double units = unit_roundoff(dtype) / unit_roundoff(accumulator_of(in.opcase));
  return units * (abs(value) + spec::range_of(dtype).least_normal);
}

Array narrow_sum_noise(const Inputs& in, Array magnitudes, const Array& total, Count parts) {
  constexpr Count kMostParts = 256;
  if (parts > kMostParts) return 0;
  return storage_noise(in, 2 * std::move(magnitudes) + std::sqrt(parts) * abs(total));
}

}  // namespace opflake::ops
