#include "probes/ops/op.hpp"

namespace opflake::ops {
namespace {

// As in ONNX, it drops the fraction.
bool divides_integers(const spec::OpCase& opcase) {
  return opcase.op == "div" && on_integers(opcase) && is_integer(opcase.output.dtype);
}

Result evaluate_binary(const Inputs& in) {
  struct Row {
    Binary function;
    double roundings;  // beyond the output's own
  };
  static const std::map<std::string_view, Row> kRows{
      {"add", {Binary::add, 0}}, {"sub", {Binary::sub, 0}}, {"mul", {Binary::mul, 0}},        {"div", {Binary::div, 2}},
      {"max", {Binary::max, 0}}, {"min", {Binary::min, 0}}, {"tensor_pow", {Binary::pow, 32}}};
  if (in.opcase.op == "prelu") return {max(in["src"], 0) + in["other"] * min(in["src"], 0)};
  const Row& row = kRows.at(in.opcase.op);
  const Array y = apply(row.function, in["src"], in["other"]);
  if (divides_integers(in.opcase)) return {apply(Unary::trunc, y)};
  return {y, in.reference && row.roundings ? row.roundings * abs(y) : 0};
}

PrimitiveCall call_binary(const spec::OpCase& opcase) {
  if (divides_integers(opcase)) throw Unsupported("it rounds a quotient of integers, where ONNX drops the fraction");
  PrimitiveCall call = call_for(opcase, Primitive::binary, "binary_" + opcase.op);
  const std::size_t rank = opcase.output.shape.size();
  reshape(call.operands[Role::src], spec::with_rank(opcase.src().shape, rank));
  add_operand(call, opcase, Role::src1, "other", spec::with_rank(opcase.input("other").shape, rank));
  return call;
}

}  // namespace

const Op kBinary{evaluate_binary, call_binary};

}  // namespace opflake::ops
