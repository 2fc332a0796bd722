#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace opflake::spec {

using Shape = std::vector<std::int64_t>;

/// The product of the sizes from axis `first` up to, and without, axis `last`.
std::int64_t product(const Shape& shape, std::size_t first = 0, std::size_t last = SIZE_MAX);

/// The shape that both broadcast to, as in NumPy. Throws InputError where there is none.
Shape broadcast(const Shape& left, const Shape& right);

/// With leading axes of size 1, up to `rank` axes.
Shape with_rank(Shape shape, std::size_t rank);

/// Of a row-major tensor, in elements.
Shape strides_of(const Shape& shape);

/// "[2, 3]"
std::string text_of(const Shape& shape);

}  // namespace opflake::spec
