#pragma once

#include <algorithm>
#include <utility>

#include "probes/ops/onednn_versions.hpp"

/// The library's names for a call's algorithms, arguments and tensors.
namespace opflake::ops::onednn {

/// In the order of Role.
constexpr std::array kArguments{DNNL_ARG_SRC,       DNNL_ARG_SRC_1,      DNNL_ARG_WEIGHTS,   DNNL_ARG_BIAS,
                                DNNL_ARG_SCALE,     DNNL_ARG_SHIFT,      DNNL_ARG_MEAN,      DNNL_ARG_VARIANCE,
                                DNNL_ARG_DST,       DNNL_ARG_DIFF_DST,   DNNL_ARG_DIFF_SRC,  DNNL_ARG_DIFF_WEIGHTS,
                                DNNL_ARG_DIFF_BIAS, DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT};

inline int argument_of(Role role) { return kArguments[static_cast<std::size_t>(role)]; }

inline dnnl::algorithm algorithm_named(const std::string& name) {
  using enum dnnl::algorithm;
  std::vector known{convolution_direct,
                    deconvolution_direct,
                    pooling_max,
                    pooling_avg_include_padding,
                    pooling_avg_exclude_padding,
                    softmax_accurate,
                    softmax_log,
                    lrn_across_channels,
                    eltwise_abs,
                    eltwise_clip_v2,
                    eltwise_elu,
                    eltwise_exp,
                    eltwise_gelu_erf,
                    eltwise_gelu_tanh,
                    eltwise_hardswish,
                    eltwise_linear,
                    eltwise_log,
                    eltwise_logistic,
                    eltwise_mish,
                    eltwise_pow,
                    eltwise_relu,
                    eltwise_soft_relu,
                    eltwise_sqrt,
                    eltwise_square,
                    eltwise_swish,
                    eltwise_tanh,
                    binary_add,
                    binary_sub,
                    binary_mul,
                    binary_div,
                    binary_max,
                    binary_min,
                    resampling_nearest,
                    resampling_linear,
                    reduction_sum,
                    reduction_mean,
                    reduction_max,
                    reduction_min,
                    reduction_mul,
                    reduction_norm_lp_sum,
                    reduction_norm_lp_power_p_sum};
  add_newer_algorithms(known);
  for (dnnl::algorithm algorithm : known) {
    if (name == dnnl_alg_kind2str(dnnl::convert_to_c(algorithm))) return algorithm;
  }
  throw Unsupported("it has no " + name);
}

inline dnnl::memory::data_type type_of(Dtype dtype) {
  using enum dnnl::memory::data_type;
  if (dtype == Dtype::f64) throw Unsupported("it has no f64 on CPUs");
  return std::array{undef, f32, bf16, f16, s32, s8, u8}[static_cast<std::size_t>(dtype)];
}

/// The case's own elements, as they lie.
inline Desc plain_desc(const Operand& operand) { return {operand.shape, type_of(operand.dtype), operand.strides}; }

inline Desc wanted_desc(Role role, const Operand& operand) {
  const bool always_f32 =
      (role >= Role::scale && role <= Role::variance) || role >= Role::diff_scale || !operand.factors.empty();
  const dnnl::memory::data_type type = type_of(always_f32 ? Dtype::f32 : operand.dtype);
  if (operand.layout.empty()) return {operand.shape, type, operand.strides};
  for (int tag = dnnl_format_tag_any; tag < dnnl_format_tag_last; ++tag) {
    if (operand.layout != dnnl_fmt_tag2str(static_cast<dnnl_format_tag_t>(tag))) continue;
    return {operand.shape, type, static_cast<dnnl::memory::format_tag>(tag)};
  }
  if (operand.layout.size() != operand.shape.size()) throw Unsupported("it has no layout " + operand.layout);
  dnnl::memory::dims strides(operand.shape.size());
  std::int64_t stride = 1;
  for (auto letter = operand.layout.rbegin(); letter != operand.layout.rend(); ++letter) {
    const std::size_t axis = std::tolower(*letter) - 'a';
    strides.at(axis) = std::exchange(stride, stride * operand.shape.at(axis));
  }
  return {operand.shape, type, strides};
}

}  // namespace opflake::ops::onednn
