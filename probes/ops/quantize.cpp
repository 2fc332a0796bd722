#include <algorithm>
#include <cmath>

#include "probes/ops/op.hpp"

namespace opflake::ops {
namespace {

// Then a value that lies halfway between two steps does so in every kernel, and must go to the even one.
bool divides_exactly(const spec::OpCase& opcase) {
  const std::vector<double> scales = fixed_values(opcase, "scale", 1);
  int exponent = 0;
  return !scales.empty() &&
         std::ranges::all_of(scales, [&](double scale) { return std::frexp(scale, &exponent) == 0.5; });
}

Result evaluate_quantize(const Inputs& in) {
  const Array scale = in.parameter("scale", 1), zero = in.parameter("zero_point", 0);
  if (in.opcase.op == "dequantize") {
    const Array y = (in["src"] - zero) * scale;
    return {y, in.reference ? 2 * abs(y) + 2 * max(zero * scale, 0 - zero * scale) : 0};
  }
  const Array steps = in["src"] / scale, nearest = apply(Unary::round, steps);
  if (!in.reference) return {nearest + zero};
  // Close to halfway, rounding the quotient decides the step.
  const double unit = unit_roundoff(accumulator_of(in.opcase));
  const Array to_halfway = 0.5 - abs(steps - nearest);
  Array doubtful = unit * (4 * abs(steps) + 2 * max(zero, 0 - zero)) > to_halfway;
  if (divides_exactly(in.opcase)) doubtful = where(to_halfway, std::move(doubtful));
  return {.value = nearest + zero, .envelope = std::move(doubtful) / unit, .exact = true};
}

PrimitiveCall call_quantize(const spec::OpCase& opcase) {
  const bool quantizes = opcase.op == "quantize";
  const std::vector<double> scales = fixed_values(opcase, "scale", 1), zeros = fixed_values(opcase, "zero_point", 0);
  if (scales.empty() || zeros.empty() || std::ranges::count(zeros, zeros[0]) != std::ssize(zeros)) {
    throw Unsupported("its reorder is called with fixed scales and one zero point");
  }
  if (quantizes && std::fmod(zeros[0], 2) != 0 && divides_exactly(opcase)) {
    throw Unsupported("it adds an odd zero point before it rounds, so its ties are not ONNX's");
  }
  PrimitiveCall call = call_for(opcase, Primitive::reorder);
  Constants<float>& factors = call.quantised[Role::src].scales;
  for (double scale : scales) factors.values.push_back(quantizes ? 1 / scale : scale);
  if (scales.size() > 1) factors.mask = 1 << opcase.axis(opcase.whole("axis"));
  if (zeros[0] != 0)
    call.quantised[quantizes ? Role::dst : Role::src].zero_points = {{static_cast<std::int32_t>(zeros[0])}};
  return call;
}

}  // namespace

const Op kQuantize{evaluate_quantize, call_quantize};

}  // namespace opflake::ops
