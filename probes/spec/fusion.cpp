#include "probes/spec/fusion.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "storage/model/errors.hpp"

namespace opflake::spec {
namespace {

// As in ONNX: a matmul's rows for `src`, and else the output's channels.
std::size_t channel_axis(const OpCase& opcase, const std::string& tensor, std::size_t rank) {
  if (rank < 2) return 0;
  if (opcase.family != OpFamily::matmul) return tensor == "weights" && opcase.family == OpFamily::conv ? 0 : 1;
  if (tensor == "src") return rank - (opcase.whole("transA") ? 1 : 2);
  return rank - (tensor == "weights" && opcase.whole("transB") ? 2 : 1);
}

void check_quantisation(const OpCase& opcase, const std::string& tensor) {
  if (const std::string zero_point = tensor + "_zero_point"; opcase.has(zero_point)) {
    channels_of(opcase, tensor, zero_point);
    if (!is_integer(opcase.input(zero_point).dtype)) throw InputError(zero_point + " must hold integers");
  }
  if (const std::string scale = tensor + "_scale"; opcase.has(scale)) {
    channels_of(opcase, tensor, scale);
    if (tensor == "dst" && opcase.input(scale).fill == Fill::data && std::ranges::count(opcase.input(scale).numbers, 0))
      throw InputError("dst_scale must not be 0");
  }
}

}  // namespace

std::vector<std::string> quantisable_tensors(OpFamily family) {
  using enum OpFamily;
  if (has_weights(family)) return {"src", "weights", "dst"};
  if (family == binary) return {"src", "other", "dst"};
  if (family == unary || family == pool || family == transpose) return {"src", "dst"};
  if (family == quantize) return {};
  return {"dst"};
}

bool is_fused(const OpCase& opcase) {
  return !opcase.post_ops.empty() || std::ranges::any_of(opcase.inputs, [](const auto& input) {
    return input.first.ends_with("_scale") || input.first.ends_with("_zero_point");
  });
}

Channels channels_of(const OpCase& opcase, const std::string& tensor, const std::string& parameter) {
  const Shape &whole = tensor == "dst" ? opcase.output.shape : opcase.input(tensor).shape,
              &given = opcase.input(parameter).shape;
  Channels channels{whole, Shape(whole.size(), 1)};
  if (product(given) == 1) return channels;
  if (given.size() > 1 && tensor != "weights" && broadcast(given, whole) == whole)
    return {whole, with_rank(given, whole.size())};
  if (tensor == "weights" && opcase.family == OpFamily::conv_transpose) {
    // These weights hold the output's channels group by group, along their second axis.
    const std::int64_t groups = opcase.whole("group");
    channels = {{groups, whole[0] / groups, whole[1], product(whole, 2)}, {groups, 1, whole[1], 1}};
  } else if (!whole.empty() && (whole.size() > 1 || opcase.family != OpFamily::matmul)) {
    const std::size_t axis = channel_axis(opcase, tensor, whole.size());
    channels.parameter[axis] = whole[axis];
  }
  if (product(channels.parameter) != product(given)) {
    throw InputError(fmt::format("the shape of {} {} disagrees with {} {}: it needs one value, or {}", parameter, given,
                                 tensor, whole, product(channels.parameter)));
  }
  return channels;
}

void append_post_op(OpCase& opcase, std::string op, Attributes attrs, std::optional<Tensor> operand) {
  if (opcase.post_ops.size() == kMostPostOps) throw LimitError(fmt::format("the limit is {} post-ops", kMostPostOps));
  const std::string input = operand ? fmt::format("post_op_{}", opcase.post_ops.size()) : "";
  if (operand) opcase.inputs[input] = std::move(*operand);
  opcase.post_ops.push_back({std::move(op), std::move(attrs), input});
}

OpCase post_op_case(const OpCase& opcase, const PostOp& post_op, Dtype dtype) {
  const OpRow& row = *find_op(post_op.op == "sum" ? "add" : post_op.op).value().row;
  OpCase stage{.op = std::string(row.name), .forward_op = row.name, .family = row.family, .attrs = post_op.attrs};
  stage.inputs["src"] = stage.output = {dtype, opcase.output.shape};
  if (!post_op.operand.empty())
    stage.inputs["other"] = {opcase.input(post_op.operand).dtype, opcase.input(post_op.operand).shape};
  return stage;
}

void check_fusion(const OpCase& opcase) {
  if (!is_fused(opcase)) return;
  if (opcase.backward() || opcase.family == OpFamily::quantize) throw InputError(opcase.op + " takes no post-ops");
  for (const std::string& tensor : quantisable_tensors(opcase.family)) check_quantisation(opcase, tensor);
  const bool scaled_by_place = opcase.has("src_scale") && product(opcase.input("src_scale").shape) > 1;
  if (scaled_by_place && has_weights(opcase.family) &&
      (opcase.family != OpFamily::matmul || opcase.input("src_scale").shape.size() > 1 || opcase.whole("transA") ||
       opcase.input("weights").shape.size() == 1)) {
    throw InputError("src_scale is one number here; a matmul of matrices may have one for each row");
  }
  for (const PostOp& post_op : opcase.post_ops) {
    if (post_op.operand.empty()) continue;
    const Shape &operand = opcase.input(post_op.operand).shape, &output = opcase.output.shape;
    if (post_op.op == "sum" ? operand != output : broadcast(operand, output) != output) {
      throw InputError(fmt::format("the shape of the post-op {}'s other {} disagrees with the output's, {}", post_op.op,
                                   operand, output));
    }
  }
}

}  // namespace opflake::spec
