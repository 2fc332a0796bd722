#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <oneapi/dnnl/dnnl_debug.h>

#include <unordered_map>

#include "probes/ops/call.hpp"

/// Everything that differs between oneDNN 2.6 and 3.x.
namespace opflake::ops::onednn {

using Desc = dnnl::memory::desc;
using Arguments = std::unordered_map<int, dnnl::memory>;

inline const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

#if DNNL_VERSION_MAJOR >= 3

using Pooling = dnnl::pooling_forward;
using Softmax = dnnl::softmax_forward;
using SoftmaxBackward = dnnl::softmax_backward;

inline void add_newer_algorithms(std::vector<dnnl::algorithm>& known) {
  known.push_back(dnnl::algorithm::eltwise_hardsigmoid);
}

template <class Primitive, class... Args>
typename Primitive::primitive_desc describe(const Args&... args) {
  return {engine(), args...};
}

template <class Primitive, class Forward, class... Args>
typename Primitive::primitive_desc describe_backward(const Forward& forward, const Args&... args) {
  return {engine(), args..., forward};
}

/// For the primitives that had one descriptor for a tensor and its result before version 3.
template <class Primitive, class Leading, class... Args>
auto describe_pair(const Leading& leading, const Desc& src, const Desc& dst, const Args&... args) {
  return std::apply([&](auto... first) { return describe<Primitive>(first..., src, dst, args...); }, leading);
}

template <class Primitive, class Forward, class Kind, class... Args>
auto describe_backward_pair(const Forward& forward, Kind kind, const Desc& diff_src, const Desc& diff_dst,
                            const Args&... args) {
  return describe_backward<Primitive>(forward, kind, diff_src, diff_dst, args...);
}

template <class Number>
dnnl::memory constants(const std::vector<Number>& numbers, dnnl::memory::data_type type) {
  dnnl::memory memory({{std::ssize(numbers)}, type, dnnl::memory::format_tag::a}, engine());
  std::ranges::copy(numbers, static_cast<Number*>(memory.get_data_handle()));
  return memory;
}

inline void set_scales(dnnl::primitive_attr& attr, int mask, const std::vector<float>& scales, Arguments& arguments) {
  attr.set_scales_mask(DNNL_ARG_SRC, mask);
  arguments[DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC] = constants(scales, dnnl::memory::data_type::f32);
}

inline void set_zero_point(dnnl::primitive_attr& attr, int argument, std::int32_t zero, Arguments& arguments) {
  attr.set_zero_points_mask(argument, 0);
  arguments[DNNL_ARG_ATTR_ZERO_POINTS | argument] = constants(std::vector{zero}, dnnl::memory::data_type::s32);
}

#else

using Pooling = dnnl::pooling_v2_forward;
using Softmax = dnnl::softmax_v2_forward;
using SoftmaxBackward = dnnl::softmax_v2_backward;

inline void add_newer_algorithms(std::vector<dnnl::algorithm>&) {}

template <class Primitive, class... Args>
typename Primitive::primitive_desc describe(const Args&... args) {
  return {typename Primitive::desc(args...), engine()};
}

template <class Primitive, class Forward, class... Args>
typename Primitive::primitive_desc describe_backward(const Forward& forward, const Args&... args) {
  return {typename Primitive::desc(args...), engine(), forward};
}

inline void require_one_type(const Desc& first, const Desc& second) {
  if (first.data_type() != second.data_type()) throw Unsupported("before version 3, this output has its input's type");
}

/// For the primitives that have one descriptor for a tensor and its result before version 3.
template <class Primitive, class Leading, class... Args>
auto describe_pair(const Leading& leading, const Desc& src, const Desc& dst, const Args&... args) {
  require_one_type(src, dst);
  return std::apply([&](auto... first) { return describe<Primitive>(first..., src, args...); }, leading);
}

template <class Primitive, class Forward, class Kind, class... Args>
auto describe_backward_pair(const Forward& forward, Kind kind, const Desc& diff_src, const Desc& diff_dst,
                            const Args&... args) {
  require_one_type(diff_src, diff_dst);
  return describe_backward<Primitive>(forward, kind, diff_dst, args...);
}

inline void set_scales(dnnl::primitive_attr& attr, int mask, const std::vector<float>& scales, Arguments&) {
  attr.set_output_scales(mask, scales);
}

inline void set_zero_point(dnnl::primitive_attr& attr, int argument, std::int32_t zero, Arguments&) {
  attr.set_zero_points(argument, 0, {zero});
}

#endif

}  // namespace opflake::ops::onednn
