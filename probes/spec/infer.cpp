#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "probes/spec/fusion.hpp"
#include "probes/spec/geometry.hpp"
#include "probes/spec/words.hpp"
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
  const SlidingWindow window = window_of(opcase);
  const Shape& src = opcase.src().shape;
  const bool transposed = opcase.family == OpFamily::conv_transpose;
  Shape shape = transposed ? window.input : window.output;
  shape.insert(shape.begin(), {src[0], src[1]});
  const double taps = 1.0 * product(window.kernel) * product(window.output);
  if (opcase.family == OpFamily::pool) return {shape, 10 * taps * src[0] * src[1], taps * (src[1] + 1)};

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

void check_indices(const Tensor& index, std::int64_t size) {
  const auto [least, most] = std::ranges::minmax(index.numbers);
  if (!is_integer(index.dtype) || index.fill == Fill::normal || least < 0 || most >= size) {
    throw InputError(fmt::format("index must hold integers from 0 to {}, as `data`, `npy` or `uniform`", size - 1));
  }
}

void check_choice(const OpCase& opcase, std::string_view attr, std::string_view choices) {
  std::vector<std::string_view> words = words_of(choices);
  if (std::ranges::count(words, opcase.text(attr))) return;
  const std::string_view last = words.back();
  words.pop_back();
  throw InputError(fmt::format("`{}` is {} or {}", attr, fmt::join(words, ", "), last));
}

Inferred infer_attention(const OpCase& opcase) {
  const Heads heads = heads_of(opcase);
  if (opcase.attrs.contains("scale")) opcase.number("scale");
  Shape shape = opcase.src().shape;
  shape.back() = heads.value_size * (heads.packed ? heads.query_heads : 1);
  const double scores = product(heads.scores), sizes = heads.key_size + heads.value_size;
  // The scores are held for one head at a time, in several forms.
  return {shape, scores * (3 * sizes + kWorkPerElement) * (opcase.backward() ? 3 : 1),
          8.0 * heads.queries * heads.keys + sizes * heads.batch * heads.query_heads * heads.keys};
}

Inferred infer_distance(const OpCase& opcase) {
  const Shape &src = opcase.src().shape, &other = opcase.input("other").shape;
  if (!(opcase.number("p") >= 0)) throw InputError("`p` must be at least 0");
  const bool all_pairs = opcase.op == "cdist";
  if (std::min(src.size(), other.size()) < 1U + all_pairs || (all_pairs && src.back() != other.back()))
    throw InputError(fmt::format("the shapes of src {} and other {} disagree in the length of a row", src, other));
  if (!all_pairs) {
    Shape shape = broadcast(src, other);
    const double differences = product(shape);
    shape.back() = 1;
    if (!opcase.whole("keepdims")) shape.pop_back();
    return {shape, 20 * differences, differences};
  }
  Shape shape = broadcast({src.begin(), src.end() - 2}, {other.begin(), other.end() - 2});
  shape.insert(shape.end(), {src.end()[-2], other.end()[-2]});
  const double differences = 1.0 * product(shape) * src.back();
  return {shape, 20 * differences, differences / src.end()[-2]};
}

Inferred infer_resize(const OpCase& opcase) {
  check_choice(opcase, "mode", "nearest linear cubic");
  check_choice(opcase, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil");
  check_choice(opcase, "coordinate_transformation_mode",
               "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric");
  Inferred inferred{opcase.src().shape};
  const std::vector<Stretch> stretches = stretches_of(opcase);
  for (std::size_t axis = 0; axis < stretches.size(); ++axis) {
    const auto [size, factor] = stretches[axis];
    const double before = std::exchange(inferred.shape[axis], size);
    if (!stretches[axis].changes(before)) continue;
    const double widening = opcase.whole("antialias") ? std::max({1.0, before / size, 1 / factor.value_or(1)}) : 1;
    const double taps = (opcase.text("mode") == "cubic" ? 6 : 4) * widening * product(inferred.shape);
    inferred.work += 20 * taps;
    inferred.scratch = std::max(inferred.scratch, taps);
  }
  return inferred;
}

Inferred infer_embedding_bag(const OpCase& opcase) {
  const Shape& table = opcase.src().shape;
  const Tensor& index = opcase.input("index");
  if (table.size() != 2) throw InputError(fmt::format("src is the table, of two axes, not {}", table));
  check_choice(opcase, "mode", "sum mean max");
  check_indices(index, table[0]);
  if (opcase.attrs.contains("padding_idx")) opcase.whole("padding_idx");
  if (opcase.has("per_sample_weights") &&
      (opcase.text("mode") != "sum" || opcase.input("per_sample_weights").shape != index.shape)) {
    throw InputError("per_sample_weights needs the mode sum, and the shape of index");
  }
  const double picked = 1.0 * product(index.shape) * table[1];
  return {{std::ssize(bag_bounds(opcase)) - 1, table[1]}, 20 * picked, picked};
}

Inferred infer_scatter_add(const OpCase& opcase) {
  Shape shape = opcase.src().shape;
  const Tensor& index = opcase.input("index");
  if (shape.empty() || (index.shape != Shape{shape[0]} && index.shape != shape)) {
    throw InputError(fmt::format("the shape of index {} disagrees with src {}", index.shape, shape));
  }
  const std::int64_t size = opcase.whole("size");
  check_indices(index, size);
  shape[0] = size;
  return {shape};
}

Inferred infer_forward(const OpCase& opcase) {
  const Shape& src = opcase.src().shape;
  switch (opcase.family) {
    case OpFamily::matmul:
      return infer_matmul(opcase);
    case OpFamily::conv:
    case OpFamily::conv_transpose:
    case OpFamily::pool:
      return infer_windowed(opcase);
    case OpFamily::attention:
      return infer_attention(opcase);
    case OpFamily::distance:
      return infer_distance(opcase);
    case OpFamily::resize:
      return infer_resize(opcase);
    case OpFamily::embedding_bag:
      return infer_embedding_bag(opcase);
    case OpFamily::group_norm: {
      const std::int64_t channels = src[opcase.axis(1)], groups = groups_of(opcase);
      if (groups < 1 || channels % groups)
        throw InputError(fmt::format("`num_groups` must divide the {} channels of src", channels));
      return {src};
    }
    case OpFamily::cumsum:
    case OpFamily::softmax:
    case OpFamily::layer_norm:
      opcase.axis(opcase.whole("axis"));
      return {src};
    case OpFamily::batch_norm:
      opcase.axis(1);
      if (opcase.has("mean") != opcase.has("var")) throw InputError("give both `mean` and `var`, or neither");
      return {src};
    case OpFamily::lrn: {
      opcase.axis(1);
      if (opcase.whole("size") < 1) throw InputError("`size` must be at least 1");
      const double taps = 1.0 * product(src) * opcase.whole("size");
      return {src, 10 * taps, taps};
    }
    case OpFamily::unary:
      if (opcase.forward_op == "pow") opcase.number("exponent");
      if (opcase.forward_op == "gelu") check_choice(opcase, "approximate", "none tanh");
      return {src};
    case OpFamily::binary:
      return {broadcast(src, opcase.input("other").shape)};
    case OpFamily::reduce:
      return infer_reduce(opcase);
    case OpFamily::transpose: {
      Shape shape = permutation_of(opcase);
      for (std::int64_t& axis : shape) axis = src[axis];
      return {shape};
    }
    case OpFamily::scatter_add:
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
  if (!opcase.has(wrt) || !std::ranges::count(name_list("src", "weights", "scale", "bias", "key", "value"), wrt)) {
    throw InputError("`wrt` must name one of the case's inputs src, weights, scale, bias, key and value");
  }
  opcase.output.shape = opcase.input(wrt).shape;
}

}  // namespace

void infer_output(OpCase& opcase) {
  const Inferred inferred = infer_forward(opcase);
  opcase.output.shape = inferred.shape;
  if (opcase.backward()) infer_gradient(opcase);
  for (std::string_view input : {"scale", "bias", "mean", "var", "zero_point"}) {
    if (opcase.has(input) && opcase.family != OpFamily::matmul) parameter_shape(opcase, input);
  }

  check_fusion(opcase);
  double elements = product(opcase.output.shape);
  for (const auto& [name, tensor] : opcase.inputs) elements += product(tensor.shape);
  if (elements + inferred.scratch > kMostElements) {
    throw LimitError(fmt::format("the case needs {:.0f} elements, past the memory limit of {}",
                                 elements + inferred.scratch, kMostElements));
  }
  opcase.work = inferred.work * (opcase.src().dtype == Dtype::f64 ? kWideSlowdown : 1) +
                kWorkPerElement * (elements + 1.0 * product(opcase.output.shape) * opcase.post_ops.size());
  if (opcase.work > kMostWork) {
    throw LimitError(
        fmt::format("the case needs {:.3g} multiply-adds, past the work limit of {:.3g}", opcase.work, kMostWork));
  }
}

}  // namespace opflake::spec
