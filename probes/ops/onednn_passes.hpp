#pragma once

#include <algorithm>
#include <utility>

#include "probes/ops/onednn_versions.hpp"

/// From a Call to the library's primitives.
namespace opflake::ops::onednn {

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
  const bool always_f32 = (role >= Role::scale && role <= Role::variance) || role >= Role::diff_scale;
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

/// A forward pass, a backward pass, or one after the other.
using Passes = std::vector<dnnl::primitive_desc_base>;

class PassBuilder {
 public:
  PassBuilder(const Call& call, Arguments& arguments) : call_(call), arguments_(arguments) {
    for (const auto& [role, operand] : call.operands) descs_[role] = wanted_desc(role, operand);
    for (std::int64_t dilation : call.window.dilations) gaps_.push_back(dilation - 1);
  }

  Passes passes() {
    const auto& [input, output, kernel, strides, dilations, begin, end, overhang] = call_.window;
    switch (call_.primitive) {
      case Primitive::matmul:
        return {describe<dnnl::matmul>(of(Role::src), of(Role::weights), of(Role::bias), of(Role::dst))};
      case Primitive::convolution:
        return convolution();
      case Primitive::deconvolution:
        return {describe<dnnl::deconvolution_forward>(kind(), algorithm(), of(Role::src), of(Role::weights),
                                                      of(Role::bias), of(Role::dst), strides, gaps_, begin, end)};
      case Primitive::pooling:
        return {describe<Pooling>(kind(), algorithm(), of(Role::src), like_src(Role::dst), strides, kernel, gaps_,
                                  begin, end)};
      case Primitive::softmax:
        return softmax();
      case Primitive::layer_norm:
        return norm<dnnl::layer_normalization_forward, dnnl::layer_normalization_backward>();
      case Primitive::batch_norm:
        return norm<dnnl::batch_normalization_forward, dnnl::batch_normalization_backward>();
      case Primitive::lrn:
        return {describe_pair<dnnl::lrn_forward>(std::tuple(kind(), algorithm()), of(Role::src), like_src(Role::dst),
                                                 call_.axis, call_.alpha, call_.beta, call_.k)};
      case Primitive::eltwise:
        return eltwise();
      case Primitive::binary:
        return {describe<dnnl::binary>(algorithm(), of(Role::src), of(Role::src1), like_src(Role::dst))};
      case Primitive::reduction:
        return {describe<dnnl::reduction>(algorithm(), of(Role::src), of(Role::dst), call_.alpha, 0.0F)};
      default:
        return reorder();
    }
  }

 private:
  /// Empty for an operand that the call does not have.
  const Desc& of(Role role) { return descs_[role]; }

  /// A tensor with no layout of its own follows `src`, as the optimised kernels need.
  Desc like_src(Role role) {
    Operand operand = call_.operands.at(role);
    if (operand.layout.empty()) operand.layout = call_.operands.at(Role::src).layout;
    return wanted_desc(role, operand);
  }

  bool has(Role role) const { return call_.operands.contains(role); }

  dnnl::prop_kind kind() const {
    return has(Role::diff_dst) ? dnnl::prop_kind::forward_training : dnnl::prop_kind::forward_inference;
  }

  dnnl::algorithm algorithm() const { return algorithm_named(call_.algorithm); }

  Passes convolution() {
    const auto& [input, output, kernel, strides, dilations, begin, end, overhang] = call_.window;
    const auto forward = describe<dnnl::convolution_forward>(kind(), algorithm(), of(Role::src), of(Role::weights),
                                                             of(Role::bias), of(Role::dst), strides, gaps_, begin, end);
    if (!has(Role::diff_dst)) return {forward};
    if (call_.result == Role::diff_src) {
      return {describe_backward<dnnl::convolution_backward_data>(
          forward, algorithm(), of(Role::diff_src), of(Role::weights), of(Role::diff_dst), strides, gaps_, begin, end)};
    }
    return {describe_backward<dnnl::convolution_backward_weights>(forward, algorithm(), of(Role::src),
                                                                  of(Role::diff_weights), of(Role::diff_bias),
                                                                  of(Role::diff_dst), strides, gaps_, begin, end)};
  }

  Passes softmax() {
    const int axis = call_.axis;
    const Desc output = has(Role::src) ? like_src(Role::dst) : of(Role::dst);
    const auto forward = describe<Softmax>(kind(), algorithm(), has(Role::src) ? of(Role::src) : output, output, axis);
    if (!has(Role::diff_dst)) return {forward};
    const auto backward =
        describe_backward<SoftmaxBackward>(forward, algorithm(), of(Role::diff_src), of(Role::diff_dst), output, axis);
    return has(Role::src) ? Passes{forward, backward} : Passes{backward};
  }

  template <class Forward, class Backward>
  Passes norm() {
    using Flags = dnnl::normalization_flags;
    const Flags flags = (has(Role::scale) ? Flags::use_scale : Flags::none) |
                        (has(Role::shift) ? Flags::use_shift : Flags::none) |
                        (has(Role::mean) ? Flags::use_global_stats : Flags::none);
    const auto forward =
        describe_pair<Forward>(std::tuple(kind()), of(Role::src), like_src(Role::dst), call_.alpha, flags);
    if (!has(Role::diff_dst)) return {forward};
    const auto pass = has(Role::scale) || has(Role::shift) ? dnnl::prop_kind::backward : dnnl::prop_kind::backward_data;
    return {forward, describe_backward_pair<Backward>(forward, pass, of(Role::diff_src), like_src(Role::diff_dst),
                                                      of(Role::src), call_.alpha, flags)};
  }

  Passes eltwise() {
    const auto forward = describe_pair<dnnl::eltwise_forward>(std::tuple(kind(), algorithm()), of(Role::src),
                                                              like_src(Role::dst), call_.alpha, call_.beta);
    if (!has(Role::diff_dst)) return {forward};
    return {describe_backward_pair<dnnl::eltwise_backward>(
        forward, algorithm(), of(Role::diff_src), like_src(Role::diff_dst), of(Role::src), call_.alpha, call_.beta)};
  }

  Passes reorder() {
    dnnl::primitive_attr attr;
    if (!call_.scales.empty())
      set_scales(attr, call_.scales.size() > 1 ? 1 << call_.axis : 0, call_.scales, arguments_);
    if (call_.src_zero_point) set_zero_point(attr, DNNL_ARG_SRC, call_.src_zero_point, arguments_);
    if (call_.dst_zero_point) set_zero_point(attr, DNNL_ARG_DST, call_.dst_zero_point, arguments_);
    return {dnnl::reorder::primitive_desc(engine(), of(Role::src), engine(), of(Role::dst), attr)};
  }

  const Call& call_;
  Arguments& arguments_;
  std::map<Role, Desc> descs_;
  dnnl::memory::dims gaps_;  // oneDNN counts a dilation from 0
};

}  // namespace opflake::ops::onednn
