#include "probes/ops/noise.hpp"

namespace opflake::ops {
namespace {

Result evaluate_lrn(const Inputs& in) {
  const Shape& shape = in.opcase.src().shape;
  const Count batch = shape[0], channels = shape[1], pixels = spec::product(shape, 2), size = in.opcase.whole("size");
  const double weight = in.attribute("alpha") / size, beta = in.attribute("beta");
  const Array x = in["src"].reshaped({batch, channels, pixels}), squares = x * x;
  Array base = 0;
  std::vector<std::int32_t> neighbours(channels);
  for (Count offset = -((size - 1) / 2); offset <= size / 2; ++offset) {
    for (Count channel = 0; channel < channels; ++channel) {
      const Count neighbour = channel + offset;
      neighbours[channel] = neighbour >= 0 && neighbour < channels ? neighbour : -1;
    }
    base = std::move(base) + take(squares, 1, neighbours);
  }
  base = std::move(base) * weight + in.attribute("bias");
  const auto scaled = [&] {
    if (beta != 0.75) return x * pow(base, -beta);
    const Array root = sqrt(base);
    return x / (sqrt(root) * root);
  };
  const Array y = scaled();
  if (!in.reference) return {y};
  // A kernel may slide its window by adding one square and subtracting another, which carries errors across channels.
  const Array carried = 4 * std::abs(beta * weight) * sum(squares, {batch, 1, pixels}) / abs(std::move(base));
  return {y, (carried + (16 + std::abs(beta) * size)) * abs(y)};
}

PrimitiveCall call_lrn(const spec::OpCase& opcase) {
  PrimitiveCall call = call_for(opcase, Primitive::lrn, "lrn_across_channels");
  call.axis = opcase.whole("size");
  if (call.axis % 2 == 0) throw Unsupported("its window of an even size is not ONNX's");
  call.alpha = opcase.number("alpha");
  call.beta = opcase.number("beta");
  call.k = opcase.number("bias");
  return call;
}

}  // namespace

const Op kLrn{evaluate_lrn, call_lrn};

}  // namespace opflake::ops
