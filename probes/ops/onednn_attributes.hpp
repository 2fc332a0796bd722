#pragma once

#include "probes/ops/onednn_descs.hpp"

/// A call's scales, zero points and post-ops, which versions 2 and 3 take in different ways.
namespace opflake::ops::onednn {

/// The value of one unit of the accumulator: one, or one for each output channel.
inline Constants<float> accumulator_steps(const PrimitiveCall& call) {
  Constants<float> src = call.quantisation(Role::src).scales;
  Constants<float> steps = call.quantisation(Role::weights).scales;
  if (steps.values.empty() && call.primitive == Primitive::reorder) return src;
  if (src.mask) throw Unsupported("it takes one scale for src here");
  if (steps.values.empty()) return src;
  for (float& step : steps.values) step *= src.first_or(1);
  if (steps.mask && call.primitive != Primitive::matmul) steps.mask = 1 << 1;
  return steps;
}

/// Version 2 adds the bias to the accumulator, and version 3 to the scaled result. A case's integer bias is meant the
/// first way, and any other the second.
inline std::vector<float> bias_factors(const PrimitiveCall& call) {
  const Operand& bias = call.operands.at(Role::bias);
  if (is_integer(bias.dtype) == (DNNL_VERSION_MAJOR < 3)) return {};
  std::vector<float> factors = accumulator_steps(call).values;
  if (factors.size() > 1 && bias.shape.back() == 1) throw Unsupported("its scales need a bias for each channel");
  if (!is_integer(bias.dtype)) std::ranges::transform(factors, factors.begin(), [](float step) { return 1 / step; });
  return factors;
}

template <class Number>
dnnl::memory memory_of(const std::vector<Number>& numbers) {
  const dnnl::memory::data_type type = type_of(std::is_integral_v<Number> ? Dtype::s32 : Dtype::f32);
  dnnl::memory memory({{std::ssize(numbers)}, type, dnnl::memory::format_tag::a}, engine());
  std::ranges::copy(numbers, static_cast<Number*>(memory.get_data_handle()));
  return memory;
}

#if DNNL_VERSION_MAJOR >= 3

inline void append_eltwise(dnnl::post_ops& post_ops, dnnl::algorithm algorithm, float alpha, float beta) {
  post_ops.append_eltwise(algorithm, alpha, beta);
}

inline void expect_zero_points(dnnl::primitive_attr& attr, int argument, int mask) {
  attr.set_zero_points_mask(argument, mask);
}

inline void set_scales(const PrimitiveCall& call, dnnl::primitive_attr& attr, dnnl::post_ops&, Arguments& arguments) {
  for (const auto& [role, quantisation] : call.quantised) {
    if (quantisation.scales.values.empty()) continue;
    attr.set_scales_mask(argument_of(role), quantisation.scales.mask);
    arguments[DNNL_ARG_ATTR_SCALES | argument_of(role)] = memory_of(quantisation.scales.values);
  }
}

#else

inline void append_eltwise(dnnl::post_ops& post_ops, dnnl::algorithm algorithm, float alpha, float beta) {
  post_ops.append_eltwise(1, algorithm, alpha, beta);
}

inline void expect_zero_points(dnnl::primitive_attr& attr, int argument, int mask) {
  attr.set_zero_points(argument, mask, {DNNL_RUNTIME_S32_VAL});
}

/// It has one scale for the result, before the post-ops. Only a binary op's inputs have their own.
inline void set_scales(const PrimitiveCall& call, dnnl::primitive_attr& attr, dnnl::post_ops& post_ops, Arguments&) {
  Constants<float> result;
  if (is_linear(call.primitive)) {
    result = accumulator_steps(call);
  } else {
    for (const Role role : {Role::src, Role::src1}) {
      const Constants<float> scales = call.quantisation(role).scales;
      if (!scales.values.empty()) attr.set_scales(argument_of(role), scales.mask, scales.values);
    }
  }
  const Constants<float> output = call.quantisation(Role::dst).scales;
  if (output.mask) throw Unsupported("before version 3, it takes one scale for the output");
  if (!output.values.empty() && call.post_ops.empty()) {
    if (result.values.empty()) result.values = {1};
    for (float& scale : result.values) scale /= output.values[0];
  } else if (!output.values.empty()) {
    append_eltwise(post_ops, dnnl::algorithm::eltwise_linear, 1 / output.values[0], 0);
  }
  if (!result.values.empty()) attr.set_output_scales(result.mask, result.values);
}

#endif

/// Adds the constants that the primitive reads as it runs to `arguments`.
inline dnnl::primitive_attr attributes_of(const PrimitiveCall& call, Arguments& arguments) {
  dnnl::post_ops post_ops;
  for (const PostCall& post : call.post_ops) {
    if (post.primitive == Primitive::eltwise) {
      append_eltwise(post_ops, algorithm_named(post.algorithm), post.alpha, post.beta);
    } else if (post.primitive == Primitive::binary) {
      post_ops.append_binary(algorithm_named(post.algorithm), wanted_desc(Role::src1, post.operand));
    } else {
      const bool own_type = post.operand.dtype != call.operands.at(Role::dst).dtype;
      post_ops.append_sum(post.alpha, static_cast<std::int32_t>(post.beta),
                          own_type ? type_of(post.operand.dtype) : dnnl::memory::data_type::undef);
    }
  }
  dnnl::primitive_attr attr;
  set_scales(call, attr, post_ops, arguments);
  for (const auto& [role, quantisation] : call.quantised) {
    if (quantisation.zero_points.values.empty()) continue;
    expect_zero_points(attr, argument_of(role), quantisation.zero_points.mask);
    arguments[DNNL_ARG_ATTR_ZERO_POINTS | argument_of(role)] = memory_of(quantisation.zero_points.values);
  }
  attr.set_post_ops(post_ops);
  return attr;
}

}  // namespace opflake::ops::onednn
