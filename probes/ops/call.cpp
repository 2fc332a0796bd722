#include "probes/ops/call.hpp"

#include <algorithm>

namespace opflake::ops {

Operand operand_of(const spec::Tensor& tensor, const std::string& input, const spec::Shape& shape) {
  Operand operand{.input = input, .dtype = tensor.dtype, .layout = tensor.layout};
  reshape(operand, shape);
  return operand;
}

std::vector<double> fixed_values(const spec::OpCase& opcase, std::string_view input, double absent) {
  if (!opcase.has(input)) return {absent};
  const spec::Tensor& tensor = opcase.input(input);
  if (tensor.random()) return {};
  return tensor.fill == spec::Fill::data ? tensor.numbers : std::vector{tensor.numbers[0]};
}

PrimitiveCall no_primitive(const spec::OpCase& opcase) {
  throw Unsupported("it has no " + std::string(opcase.forward_op));
}

void reshape(Operand& operand, const spec::Shape& shape) {
  operand.shape = spec::with_rank(shape, 1);
  operand.strides = spec::strides_of(operand.shape);
  const std::size_t axes = std::min(operand.layout.size(), operand.layout.find_first_of("0123456789"));
  if (operand.layout != "any" && axes != operand.shape.size()) operand.layout.clear();
}

void swap_axes(Operand& operand, std::size_t first, std::size_t second) {
  std::swap(operand.shape[first], operand.shape[second]);
  std::swap(operand.strides[first], operand.strides[second]);
}

void add_operand(PrimitiveCall& call, const spec::OpCase& opcase, Role role, const std::string& input,
                 const spec::Shape& shape) {
  static const std::map<Role, Role> kGradients{{Role::src, Role::diff_src},
                                               {Role::weights, Role::diff_weights},
                                               {Role::bias, Role::diff_bias},
                                               {Role::scale, Role::diff_scale},
                                               {Role::shift, Role::diff_shift}};
  if (!opcase.has(input)) return;
  call.operands[role] = operand_of(opcase.input(input), input, shape);
  if (!opcase.backward() || !kGradients.contains(role)) return;
  const bool wanted = opcase.text("wrt") == input;
  Operand& gradient = call.operands[kGradients.at(role)] =
      operand_of(wanted ? opcase.output : opcase.input(input), "", shape);
  if (gradient.layout.empty()) gradient.layout = call.operands[role].layout;
  if (wanted) call.result = kGradients.at(role);
}

PrimitiveCall call_for(const spec::OpCase& opcase, Primitive primitive, std::string algorithm) {
  PrimitiveCall call{.primitive = primitive, .algorithm = std::move(algorithm)};
  add_operand(call, opcase, Role::src, "src", opcase.src().shape);
  const spec::Tensor& dst = opcase.backward() ? opcase.input("diff_dst") : opcase.output;
  add_operand(call, opcase, Role::diff_dst, "diff_dst", dst.shape);
  call.operands[Role::dst] = operand_of(dst, "", dst.shape);
  return call;
}

}  // namespace opflake::ops
