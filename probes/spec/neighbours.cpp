#include "probes/spec/neighbours.hpp"

#include <fmt/format.h>

#include "probes/spec/numbers.hpp"

namespace opflake::spec {
namespace {

OpCase with_attribute(OpCase opcase, const char* attr, Attribute value) {
  opcase.attrs[attr] = std::move(value);
  return opcase;
}

OpCase with_attribute(const OpCase& opcase, const char* attr, double number) {
  return with_attribute(opcase, attr, std::vector{number});
}

// As PyTorch's hard_sigmoid_backward keeps them, even in f64.
OpCase with_f32_attributes(OpCase opcase) {
  for (auto& [name, attr] : opcase.attrs) {
    auto* numbers = std::get_if<std::vector<double>>(&attr);
    if (numbers && numbers->size() == 1) numbers->front() = round_to(Dtype::f32, numbers->front());
  }
  return opcase;
}

// ONNX's defaults are these, rounded to f32.
OpCase with_exact_selu_constants(const OpCase& opcase) {
  return with_attribute(with_attribute(opcase, "alpha", 1.6732632423543772), "gamma", 1.0507009873554805);
}

// PyTorch's CPU kernels add the partial sums of these in the input's type, or store a statistic or attention's scores.
bool may_take_narrow_steps(const OpCase& opcase) {
  return opcase.family == OpFamily::conv_transpose || opcase.op == "batch_norm" || opcase.op == "conv_backward" ||
         (is_norm(opcase.family) && opcase.backward()) || opcase.op == "instance_norm" ||
         opcase.family == OpFamily::attention || opcase.family == OpFamily::embedding_bag ||
         opcase.op == "resize_backward";
}

}  // namespace

std::vector<Neighbour> lookalikes_of(const OpCase& opcase) {
  if (opcase.forward_op == "gelu") {
    if (opcase.text("approximate") == "tanh")
      return {{"the erf form of GELU", with_attribute(opcase, "approximate", "none")}};
    return {{"the tanh form of GELU", with_attribute(opcase, "approximate", "tanh")}};
  }
  if (opcase.op == "average_pool") {
    const bool counts = opcase.whole("count_include_pad");
    return {{counts ? "an average that leaves out the padding" : "an average that counts the padding",
             with_attribute(opcase, "count_include_pad", counts ? 0.0 : 1.0)}};
  }
  if (opcase.family == OpFamily::lrn) {
    return {{"LRN without the window's sum", with_attribute(opcase, "alpha", 0.0)},
            {"LRN whose alpha is not divided by the size",
             with_attribute(opcase, "alpha", opcase.number("alpha") * opcase.number("size"))}};
  }
  if (is_norm(opcase.family)) return {{"a norm without its epsilon", with_attribute(opcase, "epsilon", 0.0)}};
  if (opcase.family == OpFamily::attention) {
    const bool causal = opcase.whole("is_causal");
    return {{causal ? "attention without the causal mask" : "causal attention",
             with_attribute(opcase, "is_causal", causal ? 0.0 : 1.0)},
            {"attention without its scale", with_attribute(opcase, "scale", 1.0)}};
  }
  if (opcase.family == OpFamily::resize) {
    std::vector<Neighbour> other_grids;
    for (const char* grid : {"half_pixel", "align_corners", "asymmetric"}) {
      other_grids.push_back({fmt::format("a resize with {} coordinates", grid),
                             with_attribute(opcase, "coordinate_transformation_mode", grid)});
    }
    return other_grids;
  }
  if (opcase.family != OpFamily::softmax) return {};
  std::vector<Neighbour> other_axes;
  for (std::size_t axis = 0; axis < opcase.src().shape.size(); ++axis) {
    if (axis == opcase.axis(opcase.whole("axis"))) continue;
    other_axes.push_back({fmt::format("a softmax over axis {}", axis), with_attribute(opcase, "axis", 1.0 * axis)});
  }
  return other_axes;
}

std::vector<Neighbour> variants_of(const OpCase& opcase) {
  const Dtype dtype = opcase.src().dtype;
  const bool picks = opcase.family == OpFamily::resize && opcase.text("mode") == "nearest";
  if (picks || ((dtype == Dtype::bf16 || dtype == Dtype::f16) && may_take_narrow_steps(opcase))) {
    Neighbour narrow{picks ? "a kernel whose rounded coordinates pick the other neighbour at a tie"
                           : fmt::format("a kernel that keeps partial results in {}", name_of(dtype)),
                     opcase};
    narrow.opcase.narrow_steps = true;
    return {narrow};
  }
  if (dtype != Dtype::f64) return {};
  std::vector<Neighbour> variants;
  if (OpCase rounded = with_f32_attributes(opcase); rounded.attrs != opcase.attrs)
    variants.push_back({"a kernel that keeps the attributes in f32", std::move(rounded)});
  if (opcase.forward_op == "selu") {
    OpCase exact = with_exact_selu_constants(opcase);
    if (with_f32_attributes(exact).attrs == opcase.attrs)
      variants.push_back({"SELU with alpha and gamma in full precision, not ONNX's f32 defaults", std::move(exact)});
  }
  return variants;
}

}  // namespace opflake::spec
