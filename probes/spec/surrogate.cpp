#include "probes/spec/surrogate.hpp"

#include <algorithm>
#include <numeric>

#include "probes/spec/case.hpp"
#include "probes/spec/numbers.hpp"
#include "storage/model/errors.hpp"

namespace opflake::spec {
namespace {

constexpr std::int64_t kSurrogateElements = 1 << 14;
constexpr std::int64_t kSurrogateTerms = 256;  // a log gives the output's shape, but not the length of the sums

// The last axis is kept longest: it is the one that softmax and layer norm sum over.
Shape cut_down(Shape shape) {
  for (std::int64_t& size : shape) size = std::clamp<std::int64_t>(size, 1, kSurrogateElements);
  for (std::int64_t& size : shape) {
    while (size > 1 && product(shape) > kSurrogateElements) size = (size + 1) / 2;
  }
  return shape;
}

// Gives the op inputs whose output has about this shape.
void add_surrogate_inputs(OpCase& opcase, Dtype dtype, Shape shape, bool backward) {
  const auto add = [&](const char* name, Shape size) {
    opcase.inputs[name] = made_up_input(opcase.forward_op, name, dtype, std::move(size));
  };
  const auto set = [&](const char* name, double number) { opcase.attrs[name] = std::vector{number}; };
  const bool image = opcase.family == OpFamily::conv || opcase.family == OpFamily::conv_transpose ||
                     opcase.family == OpFamily::pool || opcase.family == OpFamily::lrn ||
                     opcase.family == OpFamily::batch_norm || opcase.family == OpFamily::group_norm ||
                     opcase.family == OpFamily::resize;
  if (image && (shape.size() < 3 || shape.size() > 5)) shape = {2, 16, 8, 8};
  if (shape.empty() || shape.size() >= kMostAxes) shape = {16, 64};
  shape = cut_down(shape);
  if (backward) add("diff_dst", shape);

  switch (opcase.family) {
    case OpFamily::matmul:
      shape = {std::min<std::int64_t>(product(shape, 0, shape.size() - 1), 128),
               std::min<std::int64_t>(shape.back(), 128)};
      add("weights", {kSurrogateTerms, shape[1]});
      shape[1] = kSurrogateTerms;
      set("transB", 0);
      break;
    case OpFamily::conv:
    case OpFamily::conv_transpose: {
      Shape weights(shape.size(), 3);
      weights[0] = shape[1] = std::min<std::int64_t>(shape[1], 64);
      weights[1] = shape[1];
      add("weights", weights);
      if (backward) add("diff_dst", shape);
      set("pads", 1);
      break;
    }
    case OpFamily::pool:
      set("kernel_shape", 3);
      set("pads", 1);
      break;
    case OpFamily::lrn:
      set("size", 5);
      break;
    case OpFamily::group_norm:
      if (opcase.forward_op == "group_norm") set("num_groups", std::gcd(shape[1], 4));
      break;
    case OpFamily::attention:
      shape = {2, 32, std::min<std::int64_t>(shape.back(), 128)};
      if (backward) add("diff_dst", shape);
      add("key", shape);
      add("value", shape);
      break;
    case OpFamily::cumsum:
      set("axis", -1);
      break;
    case OpFamily::resize:
      opcase.attrs["mode"] = "linear";
      set("sizes", shape.back());
      shape.back() = (shape.back() + 2) / 3;
      break;
    case OpFamily::embedding_bag:
      shape = {kSurrogateTerms, std::min<std::int64_t>(shape.back(), 64)};
      opcase.inputs["index"] = {Dtype::s32, {16, 32}, Fill::uniform, {0, kSurrogateTerms - 1}};
      break;
    case OpFamily::distance:
      shape = {std::min<std::int64_t>(shape.back(), 64), kSurrogateTerms};
      [[fallthrough]];
    case OpFamily::binary:
      add("other", shape);
      break;
    case OpFamily::reduce:
      shape = {std::min<std::int64_t>(product(shape), 64), kSurrogateTerms};
      set("axes", 1);
      break;
    case OpFamily::quantize:
      set("scale", 0x1p-5);
      break;
    case OpFamily::scatter_add:
      shape = {16 * kSurrogateTerms};
      opcase.inputs["index"] = {Dtype::s32, shape, Fill::uniform, {0, 15}};
      set("size", 16);
      break;
    default:
      if (opcase.forward_op == "pow") set("exponent", 2.5);
  }
  add("src", shape);
}

}  // namespace

Tensor made_up_input(std::string_view op, std::string_view input, Dtype dtype, Shape shape) {
  Tensor tensor{dtype, std::move(shape), Fill::uniform};
  const bool positive_domain =
      std::ranges::count(name_list("log", "log1p", "sqrt", "rsqrt", "reciprocal", "pow", "tensor_pow"), op);
  if (op == "div" && input == "other") {
    tensor.numbers = {1, 4};
  } else if (dtype == Dtype::s32) {
    tensor.numbers = {-1000, 1000};
  } else if (is_integer(dtype)) {
    tensor.numbers = {range_of(dtype).lowest, range_of(dtype).highest};
  } else if (input == "var" || input == "scale" || op == "reduce_prod") {
    tensor.numbers = {0.75, 1.25};
  } else if (positive_domain && input != "diff_dst") {
    tensor.numbers = {0.1, 4};
  } else {
    tensor.fill = Fill::normal;
    tensor.numbers = {0, 1};
  }
  return tensor;
}

std::optional<std::string> surrogate_case(std::string_view op, Dtype dtype, const Shape& shape) {
  const std::optional<NamedOp> named = find_op(op);
  if (!named) return std::nullopt;
  // The op keeps its spelling, which may imply attributes.
  OpCase opcase{
      .name = named->name(), .op = std::string(op), .forward_op = named->row->name, .family = named->row->family};
  Dtype input_type = dtype;
  opcase.output.dtype = dtype;
  if (opcase.forward_op == "quantize") {
    input_type = Dtype::f32;
    if (!is_integer(dtype)) opcase.output.dtype = Dtype::s8;
  } else if (opcase.forward_op == "dequantize") {
    input_type = Dtype::s8;
    if (is_integer(dtype)) opcase.output.dtype = Dtype::f32;
  }
  add_surrogate_inputs(opcase, input_type, shape, named->backward);
  if (is_integer(dtype) && opcase.has("weights")) opcase.output.dtype = Dtype::s32;
  opcase.seed = 1;
  try {
    return case_text(checked_case(opcase));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace opflake::spec
