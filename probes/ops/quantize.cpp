#include <algorithm>
#include <cmath>

#include "probes/ops/op.hpp"

namespace opflake::ops {
namespace {

// The values of a scale or a zero point that does not change from trial to trial.
std::vector<double> constants_of(const spec::OpCase& opcase, std::string_view input, double absent) {
  if (!opcase.has(input)) return {absent};
  const spec::Tensor& tensor = opcase.input(input);
  if (tensor.random()) return {};
  return tensor.fill == spec::Fill::data ? tensor.numbers : std::vector{tensor.numbers[0]};
}

// Then a value that lies halfway between two steps does so in every kernel, and must go to the even one.
bool divides_exactly(const spec::OpCase& opcase) {
  const std::vector<double> scales = constants_of(opcase, "scale", 1);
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

Call call_quantize(const spec::OpCase& opcase) {
  const bool quantizes = opcase.op == "quantize";
  const std::vector<double> scales = constants_of(opcase, "scale", 1), zeros = constants_of(opcase, "zero_point", 0);
  if (scales.empty() || zeros.empty() || std::ranges::count(zeros, zeros[0]) != std::ssize(zeros)) {
    throw Unsupported("its reorder is called with fixed scales and one zero point");
  }
  if (quantizes && std::fmod(zeros[0], 2) != 0 && divides_exactly(opcase)) {
    throw Unsupported("it adds an odd zero point before it rounds, so its ties are not ONNX's");
  }
  Call call = call_for(opcase, Primitive::reorder);
  for (double scale : scales) call.scales.push_back(quantizes ? 1 / scale : scale);
  if (scales.size() > 1) call.axis = opcase.axis(opcase.whole("axis"));
  (quantizes ? call.dst_zero_point : call.src_zero_point) = zeros[0];
  return call;
}

}  // namespace

const Op kQuantize{evaluate_quantize, call_quantize};

}  // namespace opflake::ops
