#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "probes/spec/geometry.hpp"

namespace opflake::ops {

/// What a backend lacks; the message says what.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Primitive {
  matmul,
  convolution,
  deconvolution,
  pooling,
  softmax,
  layer_norm,
  batch_norm,
  lrn,
  eltwise,
  binary,
  reduction,
  reorder
};

enum class Role {
  src,
  src1,
  weights,
  bias,
  scale,
  shift,
  mean,
  variance,
  dst,
  diff_dst,
  diff_src,
  diff_weights,
  diff_bias,
  diff_scale,
  diff_shift
};

struct Operand {
  std::string input;  // of the case; empty for what the call writes
  Dtype dtype = Dtype::f32;
  spec::Shape shape;
  spec::Shape strides;  // of the case's row-major elements, under `shape`
  std::string layout;   // that the primitive gets; empty for the elements as they lie
};

/// A oneDNN call, in terms that hold for every version of the library. A backward call runs its forward pass first,
/// where it needs what that computes.
struct Call {
  Primitive primitive = Primitive::reorder;
  std::string algorithm;  // as in oneDNN's verbose output, such as "eltwise_gelu_erf"
  std::map<Role, Operand> operands;
  Role result = Role::dst;
  float alpha = 0;  // also an epsilon, or a norm's power
  float beta = 0;
  float k = 0;
  std::int64_t axis = 0;  // also a window's size in channels
  spec::Window window;
  std::vector<float> scales;  // a reorder's factors, one or one for each step along `axis`
  std::int32_t src_zero_point = 0;
  std::int32_t dst_zero_point = 0;
};

/// A call on the case's `src`, with `dst`, or with `diff_dst` and the gradient, under the case's own shapes.
Call call_for(const spec::OpCase& opcase, Primitive primitive, std::string algorithm = {});

/// Adds an input under another shape, if the case has it. A backward call gets its gradient too.
void add_operand(Call& call, const spec::OpCase& opcase, Role role, const std::string& input, const spec::Shape& shape);

/// Gives an operand another shape for the same elements; a layout that no longer fits is dropped.
void reshape(Operand& operand, const spec::Shape& shape);

/// Swaps two axes without moving the elements.
void swap_axes(Operand& operand, std::size_t first, std::size_t second);

}  // namespace opflake::ops
