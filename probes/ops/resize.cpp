#include <algorithm>
#include <cmath>

#include "probes/ops/noise.hpp"
#include "probes/ops/taps.hpp"

namespace opflake::ops {
namespace {

// To pick the other neighbour at a tie is no small error, so only a variant of the op may.
double coordinate_unit(const spec::OpCase& opcase) {
  return opcase.text("mode") == "nearest" && !opcase.narrow_steps ? 0 : unit_roundoff(accumulator_of(opcase));
}

// One axis of a resize, or of its gradient.
class AxisResize {
 public:
  AxisResize(const Inputs& in, std::size_t axis, const spec::Stretch& stretch)
      : in_(in),
        axis_(axis),
        size_(in.opcase.src().shape[axis]),
        samples_(stretch.size),
        taps_(taps_of(in.opcase, size_, stretch, coordinate_unit(in.opcase))) {}

  Result operator()(const Result& x) const {
    const Array weights = array_of(taps_.weights), value = weighted(x.value, weights);
    if (!in_.reference) return {value};
    const double unit = unit_roundoff(accumulator_of(in_.opcase));
    const Array lower = array_of(taps_.lower), upper = array_of(taps_.upper), sizes = abs(x.value);
    // A gradient adds up several samples, each of which may be misplaced its own way.
    const Array misplaced = in_.opcase.backward() ? weighted(sizes, max(abs(lower), abs(upper)))
                                                  : max(abs(weighted(x.value, lower)), abs(weighted(x.value, upper)));
    const Array reach = abs(weights) + unit * max(abs(lower), abs(upper));
    Array noise = misplaced + weighted(x.envelope + 0 * sizes, reach);
    const bool picks = in_.opcase.text("mode") == "nearest";
    if (picks && !in_.opcase.backward()) return {.value = value, .envelope = noise, .exact = true};

    const Array magnitudes = weighted(sizes, abs(weights));
    const Count terms = taps_.count * (in_.opcase.backward() ? samples_ / size_ + 1 : 1);
    noise = noise + sum_noise(in_, magnitudes, value, terms);
    if (in_.opcase.narrow_steps) noise = noise + narrow_sum_noise(in_, magnitudes, value, terms);
    if (picks) return {value, noise};
    // Kernels keep the weights, and the result of each axis, in the inputs' type. A small weight may be what is left
    // of a rounded large one.
    const Array tapped = weighted(sizes, reach > 0);
    const bool complements = in_.opcase.text("mode") == "linear" && !in_.opcase.whole("antialias");
    noise = noise + storage_noise(in_, complements ? max(magnitudes, tapped / 2) : magnitudes) +
            storage_noise(in_, value) + tapped * taps_.weight_noise;
    return {value, is_integer(in_.opcase.src().dtype) ? noise + kIntegerSteps / unit : noise};
  }

 private:
  static constexpr double kIntegerSteps = 0.5;

  Array array_of(const std::vector<double>& numbers) const {
    return {in_.math, {taps_.count, samples_, 1}, Dtype::f64, numbers.data()};
  }

  Array weighted(const Array& x, const Array& weights) const {
    Shape shape = x.shape();
    const Count outer = spec::product(shape, 0, axis_), inner = spec::product(shape, axis_ + 1);
    if (in_.opcase.backward()) {
      shape[axis_] = size_;
      const Array parts = where(weights, x.reshaped({outer, 1, samples_, inner}) * weights);
      return add_at(parts.reshaped({outer, taps_.count * samples_, inner}), 1, taps_.places, size_).reshaped(shape);
    }
    shape[axis_] = samples_;
    Array parts = take(x, axis_, taps_.places).reshaped({outer, taps_.count, samples_, inner});
    return sum(where(weights, std::move(parts) * weights), {outer, 1, samples_, inner}).reshaped(shape);
  }

  const Inputs& in_;
  std::size_t axis_;
  Count size_;
  Count samples_;
  Taps taps_;
};

Result evaluate_resize(const Inputs& in) {
  const std::vector<spec::Stretch> stretches = spec::stretches_of(in.opcase);
  Result result{.value = in[in.opcase.backward() ? "diff_dst" : "src"], .exact = true};
  for (std::size_t step = 0; step < stretches.size(); ++step) {
    const std::size_t axis = in.opcase.backward() ? stretches.size() - 1 - step : step;
    if (stretches[axis].changes(in.opcase.src().shape[axis])) result = AxisResize(in, axis, stretches[axis])(result);
  }
  return result;
}

PrimitiveCall call_resize(const spec::OpCase& opcase) {
  const std::string& mode = opcase.text("mode");
  if (mode == "cubic" || opcase.whole("antialias") || opcase.text("coordinate_transformation_mode") != "half_pixel" ||
      (mode == "nearest" && opcase.text("nearest_mode") != "round_prefer_ceil")) {
    throw Unsupported("it resamples at half-pixel coordinates, linearly or to the nearest with ties upwards");
  }
  const std::vector<spec::Stretch> stretches = spec::stretches_of(opcase);
  for (std::size_t axis = 0; axis < stretches.size(); ++axis) {
    const Count size = opcase.src().shape[axis];
    if (axis < 2 && stretches[axis].changes(size)) throw Unsupported("it resamples only the spatial axes");
    if (stretches[axis].factor && *stretches[axis].factor * size != stretches[axis].size)
      throw Unsupported("it takes its scales from the sizes");
    if (mode == "nearest" && taps_of(opcase, size, stretches[axis], unit_roundoff(Dtype::f32)).count > 1)
      throw Unsupported("at these sizes, its rounding decides which input some samples take");
  }
  return call_for(opcase, Primitive::resampling, "resampling_" + mode);
}

}  // namespace

const Op kResize{evaluate_resize, call_resize};

}  // namespace opflake::ops
