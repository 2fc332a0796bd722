#include "probes/spec/shape.hpp"

#include <fmt/ranges.h>

#include "storage/model/errors.hpp"

namespace opflake::spec {

std::int64_t product(const Shape& shape, std::size_t first, std::size_t last) {
  std::int64_t count = 1;
  for (std::size_t axis = first; axis < std::min(last, shape.size()); ++axis) {
    if (__builtin_mul_overflow(count, shape[axis], &count)) return INT64_MAX;
  }
  return count;
}

Shape broadcast(const Shape& left, const Shape& right) {
  Shape both = with_rank(left, right.size());
  const Shape other = with_rank(right, left.size());
  for (std::size_t axis = 0; axis < both.size(); ++axis) {
    if (both[axis] == 1) both[axis] = other[axis];
    if (other[axis] != 1 && other[axis] != both[axis]) {
      throw InputError(fmt::format("the shapes {} and {} disagree: they do not broadcast", left, right));
    }
  }
  return both;
}

Shape with_rank(Shape shape, std::size_t rank) {
  if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) strides[axis] = product(shape, axis + 1);
  return strides;
}

std::string text_of(const Shape& shape) { return fmt::format("{}", shape); }

}  // namespace opflake::spec
