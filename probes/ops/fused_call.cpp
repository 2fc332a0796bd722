#include <algorithm>

#include "probes/ops/op.hpp"
#include "probes/spec/fusion.hpp"

// A case's scales, zero points and post-ops, as the attributes of its oneDNN call.
namespace opflake::ops {
namespace {

// The axes of the call's operand along which a scale or a zero point varies.
int mask_of(const spec::OpCase& opcase, const PrimitiveCall& call, Role role, const std::string& tensor,
            const std::string& input) {
  const Shape parameter = spec::channels_of(opcase, tensor, input).parameter;
  if (spec::product(parameter) == 1) return 0;
  if (role == Role::weights) {
    const int last = 1 << (call.operands.at(role).shape.size() - 1);
    return opcase.family == spec::OpFamily::matmul ? last : opcase.whole("group") > 1 ? 3 : 1;
  }
  const Shape& shape = call.operands.at(role).shape;
  const Shape spread = spec::with_rank(parameter, shape.size());
  const Shape& given = role == Role::dst ? opcase.output.shape : opcase.input(tensor).shape;
  if (spec::with_rank(given, shape.size()) != shape || opcase.op == "transpose" ||
      (opcase.op == "matmul" && opcase.whole("transA"))) {
    throw Unsupported("it takes one " + input + " here");
  }
  int mask = 0;
  for (std::size_t axis = 0; axis < spread.size(); ++axis) mask |= (spread[axis] > 1) << axis;
  return mask;
}

template <class Number>
Constants<Number> constants_for(const spec::OpCase& opcase, const PrimitiveCall& call, Role role,
                                const std::string& tensor, const std::string& input) {
  if (!opcase.has(input)) return {};
  const std::vector<double> values = fixed_values(opcase, input, 0);
  if (values.empty()) throw Unsupported("it is called with fixed scales and zero points");
  // Frameworks pass a list of equal values as one, and leave out a zero point of 0.
  if (std::ranges::count(values, values[0]) < std::ssize(values))
    return {{values.begin(), values.end()}, mask_of(opcase, call, role, tensor, input)};
  if (std::is_integral_v<Number> && values[0] == 0) return {};
  return {{static_cast<Number>(values[0])}};
}

Operand post_operand(const spec::OpCase& opcase, const PrimitiveCall& call, const std::string& input) {
  const spec::Tensor& tensor = opcase.input(input);
  const Shape& dst = call.operands.at(Role::dst).shape;
  Shape shape = spec::with_rank(tensor.shape, dst.size());
  if (spec::product(shape) == spec::product(dst)) {
    shape = dst;
  } else if (spec::with_rank(opcase.output.shape, dst.size()) != dst) {
    throw Unsupported("it cannot broadcast a post-op's operand here");
  }
  return operand_of(tensor, input, shape);
}

PostCall post_call(const spec::OpCase& opcase, const PrimitiveCall& call, const spec::PostOp& post_op) {
  const spec::OpCase stage = spec::post_op_case(opcase, post_op, Dtype::f32);
  const PrimitiveCall alone = op_of(stage).onednn(stage);
  PostCall post{alone.primitive, alone.algorithm, alone.alpha, alone.beta};
  if (!post_op.operand.empty()) post.operand = post_operand(opcase, call, post_op.operand);
  if (post_op.op != "sum") return post;
  const auto is_byte = [](Dtype dtype) { return dtype > Dtype::s32; };
  if (post.operand.dtype != opcase.output.dtype && !(is_byte(post.operand.dtype) && is_byte(opcase.output.dtype)))
    throw Unsupported("its sum needs the output's type");
  if (std::ranges::count(call.post_ops, Primitive::sum, &PostCall::primitive)) throw Unsupported("it has one sum");
  return {Primitive::sum, "", static_cast<float>(stage.number("scale")), static_cast<float>(stage.number("zero_point")),
          post.operand};
}

// Most primitives have no attribute for the output's scale, and frameworks give it as a last post-op.
void move_output_to_post_op(PrimitiveCall& call) {
  const auto [scales, zero_points] = call.quantised[Role::dst];
  const bool takes_scale = call.primitive == Primitive::softmax || call.primitive == Primitive::layer_norm ||
                           call.primitive == Primitive::group_norm;
  if (is_linear(call.primitive) || (zero_points.values.empty() && (takes_scale || scales.values.empty()))) return;
  if (scales.mask || zero_points.mask) throw Unsupported("it takes one scale and zero point for this output");
  call.post_ops.push_back(
      {Primitive::eltwise, "eltwise_linear", 1 / scales.first_or(1), static_cast<float>(zero_points.first_or(0))});
  call.quantised.erase(Role::dst);
}

}  // namespace

PrimitiveCall onednn_call(const spec::OpCase& opcase) {
  static const std::map<std::string, Role> kRoles{
      {"src", Role::src}, {"weights", Role::weights}, {"other", Role::src1}, {"dst", Role::dst}};
  PrimitiveCall call = op_of(opcase).onednn(opcase);
  if (!spec::is_fused(opcase)) return call;
  for (const auto& [tensor, role] : kRoles) {
    call.quantised[role] = {constants_for<float>(opcase, call, role, tensor, tensor + "_scale"),
                            constants_for<std::int32_t>(opcase, call, role, tensor, tensor + "_zero_point")};
  }
  for (const spec::PostOp& post_op : opcase.post_ops) call.post_ops.push_back(post_call(opcase, call, post_op));
  move_output_to_post_op(call);
  return call;
}

}  // namespace opflake::ops
