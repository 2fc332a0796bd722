#include "probes/ops/noise.hpp"

namespace opflake::ops {
namespace {

Result evaluate_matmul(const Inputs& in) {
  const spec::OpCase& opcase = in.opcase;
  const spec::Product shapes = spec::product_of(opcase);
  Array left = in["src"].reshaped(shapes.left), right = in["weights"].reshaped(shapes.right);
  if (opcase.whole("transA")) left = flip(left);
  if (opcase.whole("transB")) right = flip(right);
  const double alpha = in.attribute("alpha");
  Array product = matmul(left, right).reshaped(opcase.output.shape);
  if (alpha != 1) product = alpha * std::move(product);
  const Array bias = opcase.has("bias") ? in.attribute("beta") * in["bias"] : 0;
  if (!in.reference) return {product + bias};

  const std::optional<double> typical = typical_magnitudes(in, "src", "weights", shapes.terms);
  Array magnitudes =
      typical ? *typical : matmul(abs(std::move(left)), abs(std::move(right))).reshaped(opcase.output.shape);
  magnitudes = std::abs(alpha) * std::move(magnitudes);
  if (!opcase.has("bias")) return {product, sum_noise(in, std::move(magnitudes), product, shapes.terms)};
  return {product + bias, biased_sum_noise(in, std::move(magnitudes), product, bias, shapes.terms)};
}

PrimitiveCall call_matmul(const spec::OpCase& opcase) {
  if (opcase.number("alpha") != 1 || (opcase.has("bias") && opcase.number("beta") != 1)) {
    throw Unsupported("its matmul takes no alpha or beta");
  }
  const spec::Product shapes = spec::product_of(opcase);
  const std::size_t rank = shapes.result.size();
  PrimitiveCall call = call_for(opcase, Primitive::matmul);
  reshape(call.operands[Role::src], shapes.left);
  reshape(call.operands[Role::dst], shapes.result);
  add_operand(call, opcase, Role::weights, "weights", shapes.right);
  if (opcase.whole("transA")) swap_axes(call.operands[Role::src], rank - 2, rank - 1);
  if (opcase.whole("transB")) swap_axes(call.operands[Role::weights], rank - 2, rank - 1);
  if (opcase.has("bias")) {
    if (opcase.output.shape.size() != rank) throw Unsupported("its matmul takes no bias with a vector");
    add_operand(call, opcase, Role::bias, "bias", spec::with_rank(opcase.input("bias").shape, rank));
  }
  return call;
}

}  // namespace

const Op kMatmul{evaluate_matmul, call_matmul};

}  // namespace opflake::ops
