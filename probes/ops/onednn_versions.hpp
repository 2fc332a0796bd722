#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <oneapi/dnnl/dnnl_debug.h>

#include <unordered_map>

#include "probes/ops/call.hpp"

/// How oneDNN 2.6 and 3.x differ in describing a primitive.
namespace opflake::ops::onednn {

using Desc = dnnl::memory::desc;
using Arguments = std::unordered_map<int, dnnl::memory>;

inline const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

#define OPFLAKE_ONEDNN_SINCE(major, minor) (DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR >= (major) * 100 + (minor))

inline dnnl::normalization_flags rms_flag() {
#if OPFLAKE_ONEDNN_SINCE(3, 9)
  return dnnl::normalization_flags::rms_norm;
#else
  throw Unsupported("it has no RMS norm before version 3.9");
#endif
}

#if DNNL_VERSION_MAJOR >= 3

using Pooling = dnnl::pooling_forward;
using Softmax = dnnl::softmax_forward;
using SoftmaxBackward = dnnl::softmax_backward;

inline void add_newer_algorithms(std::vector<dnnl::algorithm>& known) {
  known.push_back(dnnl::algorithm::eltwise_hardsigmoid);
}

template <class Primitive, class... Args>
typename Primitive::primitive_desc describe(const dnnl::primitive_attr& attr, const Args&... args) {
  return {engine(), args..., attr};
}

template <class Primitive, class Forward, class... Args>
typename Primitive::primitive_desc describe_backward(const Forward& forward, const Args&... args) {
  return {engine(), args..., forward};
}

/// For the primitives that had one descriptor for a tensor and its result before version 3.
template <class Primitive, class Leading, class... Args>
auto describe_pair(const dnnl::primitive_attr& attr, const Leading& leading, const Desc& src, const Desc& dst,
                   const Args&... args) {
  return std::apply([&](auto... first) { return describe<Primitive>(attr, first..., src, dst, args...); }, leading);
}

template <class Primitive, class Forward, class Kind, class... Args>
auto describe_backward_pair(const Forward& forward, Kind kind, const Desc& diff_src, const Desc& diff_dst,
                            const Args&... args) {
  return describe_backward<Primitive>(forward, kind, diff_src, diff_dst, args...);
}

#else

using Pooling = dnnl::pooling_v2_forward;
using Softmax = dnnl::softmax_v2_forward;
using SoftmaxBackward = dnnl::softmax_v2_backward;

inline void add_newer_algorithms(std::vector<dnnl::algorithm>&) {}

template <class Primitive, class... Args>
typename Primitive::primitive_desc describe(const dnnl::primitive_attr& attr, const Args&... args) {
  return {typename Primitive::desc(args...), attr, engine()};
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
auto describe_pair(const dnnl::primitive_attr& attr, const Leading& leading, const Desc& src, const Desc& dst,
                   const Args&... args) {
  require_one_type(src, dst);
  return std::apply([&](auto... first) { return describe<Primitive>(attr, first..., src, args...); }, leading);
}

template <class Primitive, class Forward, class Kind, class... Args>
auto describe_backward_pair(const Forward& forward, Kind kind, const Desc& diff_src, const Desc& diff_dst,
                            const Args&... args) {
  require_one_type(diff_src, diff_dst);
  return describe_backward<Primitive>(forward, kind, diff_dst, args...);
}

#endif

}  // namespace opflake::ops::onednn
