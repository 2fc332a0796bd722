#include "probes/spec/geometry.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "storage/model/errors.hpp"

namespace opflake::spec {
namespace {

// One value stands for all axes.
Shape per_axis(const OpCase& opcase, std::string_view attr, std::size_t count, std::int64_t least) {
  Shape values = opcase.wholes(attr);
  if (values.size() <= 1) values = Shape(count, values.empty() ? least : values[0]);
  if (attr == "pads" && 2 * values.size() == count) {
    const Shape begin = values;
    values.insert(values.end(), begin.begin(), begin.end());
  }
  if (values.size() != count || std::ranges::min(values) < least || std::ranges::max(values) > kMostElements) {
    throw InputError(
        fmt::format("`{}` must be {} numbers from {} to {}, not {}", attr, count, least, kMostElements, values));
  }
  return values;
}

Shape kernel_of(const OpCase& opcase, const Shape& spatial) {
  const bool given = opcase.attrs.contains("kernel_shape");
  if (opcase.family == OpFamily::pool) {
    if (opcase.whole("global")) return spatial;
    if (!given) throw InputError(opcase.op + " needs the attribute `kernel_shape`");
    return per_axis(opcase, "kernel_shape", spatial.size(), 1);
  }
  const Shape& weights = opcase.input("weights").shape;
  if (weights.size() != spatial.size() + 2) {
    throw InputError(fmt::format("the shapes of src {} and weights {} disagree in rank", opcase.src().shape, weights));
  }
  Shape kernel(weights.begin() + 2, weights.end());
  if (given && per_axis(opcase, "kernel_shape", spatial.size(), 1) != kernel) {
    throw InputError(fmt::format("`kernel_shape` disagrees with the shape of weights {}", weights));
  }
  return kernel;
}

std::int64_t extent(const SlidingWindow& window, std::size_t axis) {
  return (window.kernel[axis] - 1) * window.dilations[axis] + 1;
}

void split_padding(SlidingWindow& window, std::size_t axis, std::int64_t total, bool more_at_end) {
  window.pads_begin[axis] = std::max<std::int64_t>(0, more_at_end ? total / 2 : total - total / 2);
  window.pads_end[axis] = total - window.pads_begin[axis];
}

void slide(SlidingWindow& window, std::size_t axis, std::string_view auto_pad, bool ceil_mode) {
  const std::int64_t size = window.input[axis], stride = window.strides[axis], reach = extent(window, axis);
  if (auto_pad.starts_with("SAME")) {
    const std::int64_t total = std::max<std::int64_t>(0, (size - 1) / stride * stride + reach - size);
    split_padding(window, axis, total, auto_pad == "SAME_UPPER");
  }
  const std::int64_t room = size + window.pads_begin[axis] + window.pads_end[axis] - reach;
  if (room < 0) {
    throw InputError(fmt::format("the kernel {} does not fit the padded shape {}", window.kernel, window.input));
  }
  std::int64_t steps = room / stride;
  if (ceil_mode && room % stride && (steps + 1) * stride < size + window.pads_begin[axis]) ++steps;
  window.output[axis] = steps + 1;
  window.overhang[axis] = std::max<std::int64_t>(0, steps * stride - room);
}

void slide_transposed(SlidingWindow& window, std::size_t axis, std::string_view auto_pad, const OpCase& opcase) {
  const std::size_t rank = window.input.size();
  const std::int64_t extra = per_axis(opcase, "output_padding", rank, 0)[axis];
  const std::int64_t full = (window.output[axis] - 1) * window.strides[axis] + extent(window, axis) + extra;
  if (const Shape wanted = opcase.wholes("output_shape"); !wanted.empty()) {
    if (wanted.size() < rank) throw InputError("`output_shape` needs a size for each spatial axis");
    split_padding(window, axis, full - wanted[wanted.size() - rank + axis], auto_pad == "SAME_UPPER");
  } else if (auto_pad.starts_with("SAME")) {
    split_padding(window, axis, full - window.output[axis] * window.strides[axis], auto_pad == "SAME_UPPER");
  }
  window.input[axis] = full - window.pads_begin[axis] - window.pads_end[axis];
  window.pads_end[axis] -= extra;
  if (window.input[axis] < 1) throw InputError("the padding leaves no output");
}

}  // namespace

SlidingWindow window_of(const OpCase& opcase) {
  const Shape& src = opcase.src().shape;
  if (src.size() < 3 || src.size() > 5) {
    throw InputError(fmt::format("the shape of src must be [batch, channels] and 1 to 3 more axes, not {}", src));
  }
  const std::string& auto_pad = opcase.text("auto_pad");
  if (!std::ranges::count(name_list("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"), auto_pad)) {
    throw InputError("`auto_pad` is NOTSET, VALID, SAME_UPPER or SAME_LOWER");
  }
  const Shape spatial(src.begin() + 2, src.end());
  const std::size_t rank = spatial.size();
  const Shape pads = auto_pad == "VALID" ? Shape(2 * rank) : per_axis(opcase, "pads", 2 * rank, 0);
  SlidingWindow window{.input = spatial,
                       .output = spatial,
                       .kernel = kernel_of(opcase, spatial),
                       .strides = per_axis(opcase, "strides", rank, 1),
                       .dilations = per_axis(opcase, "dilations", rank, 1),
                       .pads_begin = Shape(pads.begin(), pads.begin() + rank),
                       .pads_end = Shape(pads.begin() + rank, pads.end()),
                       .overhang = Shape(rank)};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (opcase.family == OpFamily::conv_transpose) {
      slide_transposed(window, axis, auto_pad, opcase);
      continue;
    }
    const bool pools = opcase.family == OpFamily::pool;
    slide(window, axis, auto_pad, pools && opcase.whole("ceil_mode"));
    if (pools && std::max(window.pads_begin[axis], window.pads_end[axis]) >= extent(window, axis)) {
      throw InputError("`pads` must be smaller than the kernel");
    }
  }
  return window;
}

Product product_of(const OpCase& opcase) {
  const Shape &src = opcase.src().shape, &weights = opcase.input("weights").shape;
  const bool flip_left = opcase.whole("transA"), flip_right = opcase.whole("transB");
  if (src.size() < 1U + flip_left || weights.size() < 1U + flip_right) {
    throw InputError(fmt::format("the shapes of src {} and weights {} have too few axes", src, weights));
  }
  const std::size_t rank = std::max({src.size(), weights.size(), std::size_t{2}});
  Product shapes{with_rank(src, rank), with_rank(weights.size() == 1 ? Shape{weights[0], 1} : weights, rank)};
  shapes.terms = shapes.left[rank - 1 - flip_left];
  if (shapes.terms != shapes.right[rank - 2 + flip_right]) {
    throw InputError(fmt::format("the shapes of src {} and weights {} disagree in their inner size", src, weights));
  }
  shapes.result =
      broadcast(Shape(shapes.left.begin(), shapes.left.end() - 2), Shape(shapes.right.begin(), shapes.right.end() - 2));
  shapes.result.push_back(shapes.left[rank - 2 + flip_left]);
  shapes.result.push_back(shapes.right[rank - 1 - flip_right]);
  return shapes;
}

Shape reduced_shape(const OpCase& opcase) {
  Shape shape = opcase.src().shape;
  const Shape axes = opcase.wholes("axes");
  if (axes.empty() && !opcase.whole("noop_with_empty_axes")) std::ranges::fill(shape, 1);
  for (std::int64_t axis : axes) shape[opcase.axis(axis)] = 1;
  return shape;
}

Shape permutation_of(const OpCase& opcase) {
  Shape axes(opcase.src().shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (opcase.op != "transpose") return axes;
  Shape order = opcase.wholes("perm");
  if (order.empty()) return {axes.rbegin(), axes.rend()};
  for (std::int64_t& axis : order) axis = opcase.axis(axis);
  if (!std::ranges::is_permutation(order, axes)) throw InputError("`perm` must name each axis of src once");
  return order;
}

Heads heads_of(const OpCase& opcase) {
  Shape query = opcase.src().shape, key = opcase.input("key").shape, value = opcase.input("value").shape;
  const InputError disagree(fmt::format("the shapes of src {}, key {} and value {} disagree", query, key, value));
  const std::size_t given_rank = query.size();
  if (given_rank < 2 || key.size() != given_rank || value.size() != given_rank) throw InputError(disagree);
  const bool packed = given_rank == 3 && opcase.attrs.contains("q_num_heads");
  for (Shape* shape : {&query, &key, &value}) {
    if (!packed) {
      *shape = with_rank(*shape, 3);
      continue;
    }
    const std::int64_t heads = opcase.whole(shape == &query ? "q_num_heads" : "kv_num_heads");
    if (heads < 1 || shape->back() % heads) throw InputError("the number of heads must divide the last axis");
    *shape = {shape->at(0), heads, shape->at(1), shape->back() / heads};
  }
  const std::size_t head = query.size() - 3;
  if (!std::equal(key.begin(), key.end() - 1, value.begin()) ||
      !std::equal(key.begin(), key.end() - 3, query.begin()) || query[head] % key[head] || query.back() != key.back()) {
    throw InputError(disagree);
  }
  Heads heads{product(query, 0, head),
              query[head],
              key[head],
              query[head + 1],
              key[head + 1],
              key.back(),
              value.back(),
              packed,
              query};
  heads.scores.back() = heads.keys;
  if (opcase.has("attn_mask") && broadcast(opcase.input("attn_mask").shape, heads.scores) != heads.scores) {
    throw InputError(fmt::format("the shape of attn_mask {} disagrees with the scores', {}",
                                 opcase.input("attn_mask").shape, heads.scores));
  }
  return heads;
}

std::vector<Stretch> stretches_of(const OpCase& opcase) {
  const Shape &src = opcase.src().shape, sizes = opcase.wholes("sizes");
  const std::vector<double> scales = opcase.numbers("scales");
  const std::size_t count = std::max(sizes.size(), scales.size());
  Shape axes = opcase.wholes("axes");
  for (std::int64_t axis = -count; !opcase.attrs.contains("axes") && axis < 0; ++axis) axes.push_back(axis);
  if (count == 0 || axes.size() != count || (sizes.size() % count) || (scales.size() % count))
    throw InputError("resize needs `sizes` or `scales`, with a number for each of `axes` or of the last axes");
  std::vector<Stretch> stretches;
  for (const std::int64_t size : src) stretches.push_back({size});
  for (std::size_t i = 0; i < count; ++i) {
    Stretch& stretch = stretches[opcase.axis(axes[i])];
    if (!scales.empty()) stretch.factor = scales[i];
    const double size = sizes.empty() ? std::floor(stretch.size * scales[i]) : sizes[i];
    const double factor = stretch.factor.value_or(1);
    const bool fits = size >= 1 && size <= kMostElements && factor * kMostElements >= 1 && factor <= kMostElements;
    if (!fits) throw InputError(fmt::format("`sizes` and `scales` must leave from 1 to {} elements", kMostElements));
    stretch.size = static_cast<std::int64_t>(size);
  }
  return stretches;
}

Shape bag_bounds(const OpCase& opcase) {
  const Shape& index = opcase.input("index").shape;
  if (index.size() != (opcase.has("offsets") ? 1 : 2))
    throw InputError("index has one axis with `offsets`, and without them a row for each bag");
  Shape bounds;
  if (!opcase.has("offsets")) {
    for (std::int64_t bag = 0; bag <= index[0]; ++bag) bounds.push_back(bag * index[1]);
    return bounds;
  }
  const Tensor& offsets = opcase.input("offsets");
  if (offsets.fill != Fill::data || !is_integer(offsets.dtype))
    throw InputError("offsets must hold integers, as `data` or `npy`");
  bounds.assign(offsets.numbers.begin(), offsets.numbers.begin() + product(offsets.shape));
  if (!opcase.whole("include_last_offset")) bounds.push_back(index[0]);
  if (bounds.size() < 2 || bounds[0] != 0 || !std::ranges::is_sorted(bounds) || bounds.back() > index[0])
    throw InputError(fmt::format("offsets must rise from 0 to at most {}, and give at least one bag", index[0]));
  return bounds;
}

Shape parameter_shape(const OpCase& opcase, std::string_view input) {
  const Shape &src = opcase.src().shape, &given = opcase.input(input).shape;
  Shape shape(src.size(), 1);
  if (opcase.family == OpFamily::layer_norm) {
    const std::size_t axis = opcase.axis(opcase.whole("axis"));
    std::copy(src.begin() + axis, src.end(), shape.begin() + axis);
    if (product(given) != product(shape) && broadcast(given, src) == src) return with_rank(given, src.size());
  } else if (opcase.family != OpFamily::quantize) {
    shape[opcase.axis(1)] = (opcase.backward() ? opcase.input("diff_dst") : opcase.output).shape.at(1);
  } else if (product(given) > 1) {
    const std::size_t axis = opcase.axis(opcase.whole("axis"));
    shape[axis] = src[axis];
  }
  if (product(given) != product(shape)) {
    throw InputError(fmt::format("the shape of {} {} disagrees with src {}: it needs {} elements", input, given, src,
                                 product(shape)));
  }
  return shape;
}

}  // namespace opflake::spec
