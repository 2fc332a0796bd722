#include <fmt/ranges.h>

#include <algorithm>

#include "probes/spec/geometry.hpp"
#include "storage/model/errors.hpp"

namespace opflake::spec {
namespace {

constexpr double kWorkPerElement = 100;  // generating, converting and comparing it, against one multiply-add
constexpr double kWideSlowdown = 40;     // of the 80-bit reference for f64

struct Inferred {
  Shape shape;
  double work = 0;
  double scratch = 0;  // elements
};

Inferred infer_matmul(const OpCase& opcase) {
  const Product shapes = product_of(opcase);
  Shape shape = shapes.result;
  if (opcase.src().shape.size() == 1) shape.erase(shape.end() - 2);
  if (opcase.input("weights").shape.size() == 1) shape.pop_back();
  if (opcase.has("bias") && broadcast(opcase.input("bias").shape, shape) != shape) {
    throw InputError(
        fmt::format("the shape of bias {} disagrees with the product's, {}", opcase.input("bias").shape, shape));
  }
  return {shape, 1.0 * product(shape) * shapes.terms};
}

Inferred infer_windowed(const OpCase& opcase) {
  const Window window = window_of(opcase);
  const Shape& src = opcase.src().shape;
  const bool transposed = opcase.family == Family::conv_transpose;
  Shape shape = transposed ? window.input : window.output;
  shape.insert(shape.begin(), {src[0], src[1]});
  const double taps = 1.0 * product(window.kernel) * product(window.output);
  if (opcase.family == Family::pool) return {shape, 10 * taps * src[0] * src[1], taps * (src[1] + 1)};

  const Shape& weights = opcase.input("weights").shape;
  const std::int64_t groups = opcase.whole("group");
  if (groups < 1 || weights[0] % groups || src[1] != (transposed ? weights[0] : weights[1] * groups)) {
    throw InputError(
        fmt::format("the shapes of src {} and weights {} disagree in channels, with group {}", src, weights, groups));
  }
  shape[1] = transposed ? weights[1] * groups : weights[0];
  return {shape, taps * src[0] * weights[1] * (weights[0] + 10 * groups), taps * (weights[1] * groups + 1)};
}

Inferred infer_reduce(const OpCase& opcase) {
  const Shape kept = reduced_shape(opcase), axes = opcase.wholes("axes");
  if (opcase.whole("keepdims") || (axes.empty() && opcase.whole("noop_with_empty_axes"))) return {kept};
  Shape shape;
  for (std::size_t axis = 0; axis < kept.size() && !axes.empty(); ++axis) {
    if (std::ranges::none_of(axes, [&](std::int64_t named) { return opcase.axis(named) == axis; }))
      shape.push_back(kept[axis]);
  }
  return {shape};
}

Inferred infer_scatter_add(const OpCase& opcase) {
  Shape shape = opcase.src().shape;
  const Tensor& index = opcase.input("index");
  if (shape.empty() || (index.shape != Shape{shape[0]} && index.shape != shape)) {
    throw InputError(fmt::format("the shape of index {} disagrees with src {}", index.shape, shape));
  }
  const std::int64_t size = opcase.whole("size");
  const auto [least, most] = std::ranges::minmax(index.numbers);
  if (!is_integer(index.dtype) || index.fill == Fill::normal || least < 0 || most >= size) {
    throw InputError(fmt::format("index must hold integers from 0 to {}, as `data`, `npy` or `uniform`", size - 1));
  }
  shape[0] = size;
  return {shape};
}

Inferred infer_forward(const OpCase& opcase) {
  const Shape& src = opcase.src().shape;
  switch (opcase.family) {
    case Family::matmul:
      return infer_matmul(opcase);
    case Family::conv:
    case Family::conv_transpose:
    case Family::pool:
      return infer_windowed(opcase);
    case Family::softmax:
    case Family::layer_norm:
      opcase.axis(opcase.whole("axis"));
      return {src};
    case Family::batch_norm:
      opcase.axis(1);
      if (opcase.has("mean") != opcase.has("var")) throw InputError("give both `mean` and `var`, or neither");
      return {src};
    case Family::lrn: {
      opcase.axis(1);
      if (opcase.whole("size") < 1) throw InputError("`size` must be at least 1");
      const double taps = 1.0 * product(src) * opcase.whole("size");
      return {src, 10 * taps, taps};
    }
    case Family::unary:
      if (opcase.forward_op == "pow") opcase.number("exponent");
      if (opcase.forward_op == "gelu" && opcase.text("approximate") != "none" && opcase.text("approximate") != "tanh") {
        throw InputError("`approximate` is none or tanh");
      }
      return {src};
    case Family::binary:
      return {broadcast(src, opcase.input("other").shape)};
    case Family::reduce:
      return infer_reduce(opcase);
    case Family::transpose: {
      Shape shape = permutation_of(opcase);
      for (std::int64_t& axis : shape) axis = src[axis];
      return {shape};
    }
    case Family::scatter_add:
      return infer_scatter_add(opcase);
    default:
      return {src};
  }
}

void infer_gradient(OpCase& opcase) {
  const Shape& diff_dst = opcase.input("diff_dst").shape;
  if (diff_dst != opcase.output.shape) {
    throw InputError(
        fmt::format("the shape of diff_dst {} disagrees with the forward output's, {}", diff_dst, opcase.output.shape));
  }
  const std::string& wrt = opcase.text("wrt");
  if (!opcase.has(wrt) || !std::ranges::count(name_list("src", "weights", "scale", "bias"), wrt)) {
    throw InputError("`wrt` must name one of the case's inputs src, weights, scale and bias");
  }
  opcase.output.shape = opcase.input(wrt).shape;
}

}  // namespace

void infer_output(OpCase& opcase) {
  const Inferred inferred = infer_forward(opcase);
  opcase.output.shape = inferred.shape;
  if (opcase.backward()) infer_gradient(opcase);
  for (std::string_view input : {"scale", "bias", "mean", "var", "zero_point"}) {
    if (opcase.has(input) && opcase.family != Family::matmul) parameter_shape(opcase, input);
  }

  double elements = product(opcase.output.shape);
  for (const auto& [name, tensor] : opcase.inputs) elements += product(tensor.shape);
  if (elements + inferred.scratch > kMostElements) {
    throw LimitError(fmt::format("the case needs {:.0f} elements, past the memory limit of {}",
                                 elements + inferred.scratch, kMostElements));
  }
  opcase.work = inferred.work * (opcase.src().dtype == Dtype::f64 ? kWideSlowdown : 1) + kWorkPerElement * elements;
  if (opcase.work > kMostWork) {
    throw LimitError(
        fmt::format("the case needs {:.3g} multiply-adds, past the work limit of {:.3g}", opcase.work, kMostWork));
  }
}

}  // namespace opflake::spec
