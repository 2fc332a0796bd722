#pragma once

#include "probes/ops/onednn_attributes.hpp"

/// From a Call to the library's primitives.
namespace opflake::ops::onednn {

/// A forward pass, a backward pass, or one after the other.
using Passes = std::vector<dnnl::primitive_desc_base>;

class PassBuilder {
 public:
  PassBuilder(const PrimitiveCall& call, Arguments& arguments) : call_(call), attr_(attributes_of(call, arguments)) {
    for (const auto& [role, operand] : call.operands) descs_[role] = wanted_desc(role, operand);
    for (std::int64_t dilation : call.window.dilations) gaps_.push_back(dilation - 1);
  }

  Passes passes() {
    const auto& [input, output, kernel, strides, dilations, begin, end, overhang] = call_.window;
    switch (call_.primitive) {
      case Primitive::matmul:
        return {describe<dnnl::matmul>(attr_, of(Role::src), of(Role::weights), of(Role::bias), of(Role::dst))};
      case Primitive::convolution:
        return convolution();
      case Primitive::deconvolution:
        return {describe<dnnl::deconvolution_forward>(attr_, kind(), algorithm(), of(Role::src), of(Role::weights),
                                                      of(Role::bias), of(Role::dst), strides, gaps_, begin, end)};
      case Primitive::pooling:
        return {describe<Pooling>(attr_, kind(), algorithm(), of(Role::src), like_src(Role::dst), strides, kernel,
                                  gaps_, begin, end)};
      case Primitive::softmax:
        return softmax();
      case Primitive::layer_norm:
        return norm<dnnl::layer_normalization_forward, dnnl::layer_normalization_backward>();
      case Primitive::batch_norm:
        return norm<dnnl::batch_normalization_forward, dnnl::batch_normalization_backward>();
      case Primitive::group_norm:
#if OPFLAKE_ONEDNN_SINCE(3, 3)
        return norm<dnnl::group_normalization_forward, dnnl::group_normalization_backward>(call_.axis);
#else
        throw Unsupported("it has no group norm before version 3.3");
#endif
      case Primitive::resampling:
        return resampling();
      case Primitive::lrn:
        return {describe_pair<dnnl::lrn_forward>(attr_, std::tuple(kind(), algorithm()), of(Role::src),
                                                 like_src(Role::dst), call_.axis, call_.alpha, call_.beta, call_.k)};
      case Primitive::eltwise:
        return eltwise();
      case Primitive::binary:
        return {describe<dnnl::binary>(attr_, algorithm(), of(Role::src), of(Role::src1), like_src(Role::dst))};
      case Primitive::reduction:
        return {describe<dnnl::reduction>(attr_, algorithm(), of(Role::src), of(Role::dst), call_.alpha, 0.0F)};
      default:
        return {dnnl::reorder::primitive_desc(engine(), of(Role::src), engine(), of(Role::dst), attr_)};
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
    const auto forward =
        describe<dnnl::convolution_forward>(attr_, kind(), algorithm(), of(Role::src), of(Role::weights),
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
    const auto forward =
        describe<Softmax>(attr_, kind(), algorithm(), has(Role::src) ? of(Role::src) : output, output, axis);
    if (!has(Role::diff_dst)) return {forward};
    const auto backward =
        describe_backward<SoftmaxBackward>(forward, algorithm(), of(Role::diff_src), of(Role::diff_dst), output, axis);
    return has(Role::src) ? Passes{forward, backward} : Passes{backward};
  }

  template <class Forward, class Backward>
  Passes norm(auto... groups) {
    using Flags = dnnl::normalization_flags;
    const Flags flags = (has(Role::scale) ? Flags::use_scale : Flags::none) |
                        (has(Role::shift) ? Flags::use_shift : Flags::none) |
                        (has(Role::mean) ? Flags::use_global_stats : Flags::none) |
                        (call_.algorithm == "rms" ? rms_flag() : Flags::none);
    const auto forward = describe_pair<Forward>(attr_, std::tuple(kind()), of(Role::src), like_src(Role::dst),
                                                groups..., call_.alpha, flags);
    if (!has(Role::diff_dst)) return {forward};
    const auto pass = has(Role::scale) || has(Role::shift) ? dnnl::prop_kind::backward : dnnl::prop_kind::backward_data;
    return {forward, describe_backward_pair<Backward>(forward, pass, of(Role::diff_src), like_src(Role::diff_dst),
                                                      of(Role::src), groups..., call_.alpha, flags)};
  }

  Passes eltwise() {
    const auto forward = describe_pair<dnnl::eltwise_forward>(attr_, std::tuple(kind(), algorithm()), of(Role::src),
                                                              like_src(Role::dst), call_.alpha, call_.beta);
    if (!has(Role::diff_dst)) return {forward};
    return {describe_backward_pair<dnnl::eltwise_backward>(
        forward, algorithm(), of(Role::diff_src), like_src(Role::diff_dst), of(Role::src), call_.alpha, call_.beta)};
  }

  Passes resampling() {
    const auto forward =
        describe<dnnl::resampling_forward>(attr_, kind(), algorithm(), of(Role::src), like_src(Role::dst));
    if (!has(Role::diff_dst)) return {forward};
    return {describe_backward<dnnl::resampling_backward>(forward, algorithm(), of(Role::diff_src),
                                                         like_src(Role::diff_dst))};
  }

  const PrimitiveCall& call_;
  dnnl::primitive_attr attr_;
  std::map<Role, Desc> descs_;
  dnnl::memory::dims gaps_;  // oneDNN counts a dilation from 0
};

}  // namespace opflake::ops::onednn
