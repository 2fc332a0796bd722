#pragma once

#include "probes/spec/case.hpp"

/// What frameworks fuse with an op: scales and zero points before it and after it, and post-ops.
///
///     dst = post_ops(op((src - src_zero_point) * src_scale, ...)) / dst_scale + dst_zero_point
namespace opflake::spec {

constexpr std::size_t kMostPostOps = 32;  // oneDNN's own limit

/// Those of "src", "weights", "other" and "dst" that may have a scale and a zero point in a forward op.
std::vector<std::string> quantisable_tensors(OpFamily family);

/// Whether the case has any of these.
bool is_fused(const OpCase& opcase);

/// The shapes under which a tensor and its scale or zero point broadcast against each other.
struct Channels {
  Shape tensor;
  Shape parameter;
};

/// `parameter` is an input such as "weights_scale". A list is along the tensor's channels.
Channels channels_of(const OpCase& opcase, const std::string& tensor, const std::string& parameter);

/// The operand, if any, becomes one of the case's inputs.
void append_post_op(OpCase& opcase, std::string op, Attributes attrs, std::optional<Tensor> operand);

/// A post-op as a case of its own, with shapes but no values, whose `src` has the given type. A sum is an add.
OpCase post_op_case(const OpCase& opcase, const PostOp& post_op, Dtype dtype);

/// Throws InputError where any of these disagrees with the op's shapes.
void check_fusion(const OpCase& opcase);

}  // namespace opflake::spec
