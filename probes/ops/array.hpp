#pragma once

#include <memory>
#include <span>
#include <vector>

#include "probes/ops/math/math.hpp"
#include "probes/spec/shape.hpp"

namespace opflake::ops {

using spec::Shape;

/// A row-major tensor in the precision of its Math, with NumPy's broadcasting. An op is written once over these, and
/// is a native kernel in one level's f32 and the reference in a wider type. Copies share their elements, and an
/// operation writes over an argument that nothing else holds.
class Array {
 public:
  /// A number, which takes the precision of whatever it is combined with.
  Array(double number = 0) : number_(number) {}
  /// Not initialised.
  Array(const Math& math, Shape shape);
  /// The elements may be used in place, so they must outlive the array.
  Array(const Math& math, Shape shape, Dtype dtype, const void* stored);

  const Math& math() const { return *math_; }
  const Shape& shape() const { return shape_; }
  Count size() const { return spec::product(shape_); }
  std::byte* at(Count position) const { return elements_.get() + position * math_->element_size; }

  Array reshaped(Shape shape) const;
  /// One step along the first axis, sharing the elements.
  Array operator[](Count step) const;
  /// A number is repeated `count` times.
  void store(Dtype dtype, void* stored, Count count) const;

  friend Array apply(Unary function, Array x);
  friend Array apply(Binary function, Array left, Array right);

 private:
  const Math* math_ = nullptr;
  Shape shape_;
  std::shared_ptr<std::byte> elements_;
  double number_ = 0;
};

Array apply(Unary function, Array x);
Array apply(Binary function, Array left, Array right);

Array operator+(Array left, Array right);
Array operator-(Array left, Array right);
Array operator*(Array left, Array right);
Array operator/(Array left, Array right);
/// 1 where it holds, and 0 elsewhere.
Array operator>(Array left, Array right);
Array max(Array left, Array right);
Array min(Array left, Array right);
Array pow(Array left, Array right);
/// `x` where the condition is not 0, and 0 elsewhere, even for a NaN.
Array where(Array condition, Array x);
Array abs(Array x);
Array sqrt(Array x);
Array exp(Array x);
Array log(Array x);

/// Over the axes where `kept`, which has the same rank, is 1.
Array reduce(Reduction reduction, Array x, const Shape& kept);
Array sum(Array x, const Shape& kept);
Array mean(Array x, const Shape& kept);

/// Running sums along an axis.
Array scan(const Array& x, std::size_t axis);
/// 0, 1, 2 and so on.
Array counting(const Math& math, Shape shape);
Array permute(const Array& x, const Shape& order);
/// Swaps the last two axes.
Array flip(const Array& x);
/// Over the last two axes; the others broadcast, and the ranks are equal.
Array matmul(const Array& left, const Array& right);

/// The places that `index` lists along an axis; a negative one gives `fill`.
Array take(const Array& x, std::size_t axis, std::span<const std::int32_t> index, double fill = 0);
/// The transpose of take: sums into an axis of `size` places. More than one thread add atomically along axis 0.
Array add_at(const Array& x, std::size_t axis, std::span<const std::int32_t> index, Count size, int threads = 1);

/// Copies `x` into `whole`, as one step along its first axis.
void put(const Array& whole, Count step, const Array& x);

}  // namespace opflake::ops
