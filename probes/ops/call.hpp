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
  group_norm,
  lrn,
  eltwise,
  binary,
  reduction,
  resampling,
  reorder,
  sum  // only as a post-op
};

/// Whether its inputs' scales can be taken out, and applied to the result.
constexpr bool is_linear(Primitive primitive) {
  return primitive <= Primitive::deconvolution || primitive == Primitive::reorder;
}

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
  spec::Shape strides;         // of the case's row-major elements, under `shape`
  std::string layout;          // that the primitive gets; empty for the elements as they lie
  std::vector<float> factors;  // where the library wants it in other units: one, or one for each step of the last axis
};

/// Scales or zero points: none, one, or one for each place along the axes in the mask.
template <class Number>
struct Constants {
  std::vector<Number> values;
  int mask = 0;

  Number first_or(Number absent) const { return values.empty() ? absent : values[0]; }
};

struct Quantisation {
  Constants<float> scales;
  Constants<std::int32_t> zero_points;
};

struct PostCall {
  Primitive primitive = Primitive::eltwise;
  std::string algorithm;
  float alpha = 0;  // also a sum's scale
  float beta = 0;   // also its zero point
  Operand operand;
};

/// A oneDNN call, in terms that hold for every version of the library. A backward call runs its forward pass first,
/// where it needs what that computes.
struct PrimitiveCall {
  Primitive primitive = Primitive::reorder;
  std::string algorithm;  // as in oneDNN's verbose output, such as "eltwise_gelu_erf"
  std::map<Role, Operand> operands;
  Role result = Role::dst;
  float alpha = 0;  // also an epsilon, or a norm's power
  float beta = 0;
  float k = 0;
  std::int64_t axis = 0;  // also a window's size in channels, or a norm's number of groups
  spec::SlidingWindow window;
  std::map<Role, Quantisation> quantised;
  std::vector<PostCall> post_ops;

  Quantisation quantisation(Role role) const { return quantised.contains(role) ? quantised.at(role) : Quantisation{}; }
};

Operand operand_of(const spec::Tensor& tensor, const std::string& input, const spec::Shape& shape);

/// The values of a scale or a zero point; none where they change from trial to trial.
std::vector<double> fixed_values(const spec::OpCase& opcase, std::string_view input, double absent);

/// For the ops that oneDNN does not have.
[[noreturn]] PrimitiveCall no_primitive(const spec::OpCase& opcase);

/// A call on the case's `src`, with `dst`, or with `diff_dst` and the gradient, under the case's own shapes.
PrimitiveCall call_for(const spec::OpCase& opcase, Primitive primitive, std::string algorithm = {});

/// Adds an input under another shape, if the case has it. A backward call gets its gradient too.
void add_operand(PrimitiveCall& call, const spec::OpCase& opcase, Role role, const std::string& input,
                 const spec::Shape& shape);

/// Gives an operand another shape for the same elements; a layout that no longer fits is dropped.
void reshape(Operand& operand, const spec::Shape& shape);

/// Swaps two axes without moving the elements.
void swap_axes(Operand& operand, std::size_t first, std::size_t second);

}  // namespace opflake::ops
