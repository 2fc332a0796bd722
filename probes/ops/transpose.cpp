#include "probes/ops/op.hpp"

namespace opflake::ops {
namespace {

// A reorder rounds to an integer type, as oneDNN's does; ONNX's cast drops the fraction.
bool drops_fraction(const spec::OpCase& opcase) {
  return opcase.op == "cast" && is_integer(opcase.output.dtype) && !on_integers(opcase);
}

Result evaluate_transpose(const Inputs& in) {
  const Array y = permute(in["src"], spec::permutation_of(in.opcase));
  return {.value = drops_fraction(in.opcase) ? apply(Unary::trunc, y) : y, .exact = true};
}

PrimitiveCall call_transpose(const spec::OpCase& opcase) {
  if (drops_fraction(opcase)) throw Unsupported("it rounds to an integer, where a cast drops the fraction");
  PrimitiveCall call = call_for(opcase, Primitive::reorder);
  if (opcase.op != "transpose") return call;
  const Shape order = spec::permutation_of(opcase), strides = spec::strides_of(opcase.src().shape);
  Operand& src = call.operands[Role::src];
  reshape(src, opcase.output.shape);
  src.layout.clear();
  for (std::size_t axis = 0; axis < order.size(); ++axis) src.strides[axis] = strides[order[axis]];
  return call;
}

}  // namespace

const Op kTranspose{evaluate_transpose, call_transpose};

}  // namespace opflake::ops
