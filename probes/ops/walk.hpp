#pragma once

#include <array>

#include "probes/ops/array.hpp"

namespace opflake::ops {

/// One axis of a loop over several tensors at once.
template <std::size_t Tensors>
struct Stride {
  Count size = 1;
  std::array<Count, Tensors> steps{};
};

/// The strides of `shape` as it is broadcast to `rank` axes: 0 where it has one element.
inline Shape broadcast_strides(const Shape& shape, std::size_t rank) {
  const Shape full = spec::with_rank(shape, rank);
  Shape strides = spec::strides_of(full);
  for (std::size_t axis = 0; axis < rank; ++axis) strides[axis] *= full[axis] > 1;
  return strides;
}

/// The loop over `shape`, without axes of size 1, and with neighbours joined where every tensor allows.
template <std::size_t Tensors>
std::vector<Stride<Tensors>> loop_over(const Shape& shape, const std::array<Shape, Tensors>& strides) {
  std::vector<Stride<Tensors>> axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    Stride<Tensors> next{shape[axis]};
    bool joins = !axes.empty();
    for (std::size_t i = 0; i < Tensors; ++i) {
      next.steps[i] = strides[i][axis];
      joins = joins && axes.back().steps[i] == next.steps[i] * next.size;
    }
    if (joins) {
      axes.back() = {axes.back().size * next.size, next.steps};
    } else {
      axes.push_back(next);
    }
  }
  return axes;
}

/// Removes and returns the innermost axis.
template <std::size_t Tensors>
Stride<Tensors> take_last(std::vector<Stride<Tensors>>& axes) {
  if (axes.empty()) return {};
  const Stride<Tensors> last = axes.back();
  axes.pop_back();
  return last;
}

/// Calls `visit` with each tensor's offset at every point of the loop.
template <std::size_t Tensors, class Visitor>
void walk(const std::vector<Stride<Tensors>>& axes, const Visitor& visit, std::size_t axis = 0,
          std::array<Count, Tensors> offsets = {}) {
  if (axis == axes.size()) return visit(offsets);
  for (Count step = 0; step < axes[axis].size; ++step) {
    walk(axes, visit, axis + 1, offsets);
    for (std::size_t i = 0; i < Tensors; ++i) offsets[i] += axes[axis].steps[i];
  }
}

}  // namespace opflake::ops
