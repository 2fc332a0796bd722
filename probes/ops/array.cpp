#include "probes/ops/array.hpp"

#include <cassert>
#include <cstring>

#include "probes/ops/buffer.hpp"
#include "probes/ops/walk.hpp"
#include "probes/spec/numbers.hpp"

namespace opflake::ops {

Array::Array(const Math& math, Shape shape)
    : math_(&math), shape_(std::move(shape)), elements_(allocate(size() * math.element_size)) {}

Array::Array(const Math& math, Shape shape, Dtype dtype, const void* stored) : math_(&math), shape_(std::move(shape)) {
  if (dtype <= Dtype::f32 && spec::size_of(dtype) == math.element_size) {
    // With no owner, it never counts as free to write over.
    elements_ = {std::shared_ptr<void>(), static_cast<std::byte*>(const_cast<void*>(stored))};
  } else {
    elements_ = allocate(size() * math.element_size);
    math.load(dtype, stored, at(0), size());
  }
}

Array Array::reshaped(Shape shape) const {
  Array view = *this;
  if (!math_) return view;
  assert(spec::product(shape) == size());
  view.shape_ = std::move(shape);
  return view;
}

Array Array::operator[](Count step) const {
  Array part = *this;
  part.shape_.erase(part.shape_.begin());
  part.elements_ = {elements_, at(step * part.size())};
  return part;
}

void Array::store(Dtype dtype, void* stored, Count count) const {
  assert(math_ ? count == size() : dtype == Dtype::f64);
  if (math_) return math_->store(dtype, at(0), stored, count);
  std::fill_n(static_cast<double*>(stored), count, number_);
}

Array apply(Unary function, Array x) {
  const std::byte* in = x.at(0);
  Array out = x.elements_.use_count() == 1 ? std::move(x) : Array(x.math(), x.shape());
  out.math().unary(function, in, out.at(0), out.size());
  return out;
}

Array apply(Binary function, Array left, Array right) {
  // Two numbers are combined in the wide precision, and stay a number.
  const bool numbers = !left.math_ && !right.math_;
  const Math& math = numbers ? wide_math() : left.math_ ? left.math() : right.math();
  const std::array constants{left.number_, right.number_};
  if (!left.math_) left = Array(math, {}, Dtype::f64, &constants[0]);
  if (!right.math_) right = Array(math, {}, Dtype::f64, &constants[1]);

  const Shape shape = spec::broadcast(left.shape(), right.shape());
  const auto is_spare = [&](const Array& x) { return x.elements_.use_count() == 1 && x.shape() == shape; };
  Array out = is_spare(left) ? left : is_spare(right) ? right : Array(math, shape);
  auto axes = loop_over<3>(shape, {broadcast_strides(left.shape(), shape.size()),
                                   broadcast_strides(right.shape(), shape.size()), spec::strides_of(shape)});
  const Stride<3> run = take_last(axes);
  walk(axes, [&](const std::array<Count, 3>& at) {
    math.binary(function, left.at(at[0]), run.steps[0], right.at(at[1]), run.steps[1], out.at(at[2]), run.size);
  });
  if (!numbers) return out;
  Array number;
  out.store(Dtype::f64, &number.number_, 1);
  return number;
}

Array operator+(Array left, Array right) { return apply(Binary::add, std::move(left), std::move(right)); }
Array operator-(Array left, Array right) { return apply(Binary::sub, std::move(left), std::move(right)); }
Array operator*(Array left, Array right) { return apply(Binary::mul, std::move(left), std::move(right)); }
Array operator/(Array left, Array right) { return apply(Binary::div, std::move(left), std::move(right)); }
Array operator>(Array left, Array right) { return apply(Binary::greater, std::move(left), std::move(right)); }
Array max(Array left, Array right) { return apply(Binary::max, std::move(left), std::move(right)); }
Array min(Array left, Array right) { return apply(Binary::min, std::move(left), std::move(right)); }
Array pow(Array left, Array right) { return apply(Binary::pow, std::move(left), std::move(right)); }
Array where(Array condition, Array x) { return apply(Binary::mask, std::move(x), std::move(condition)); }
Array abs(Array x) { return apply(Unary::abs, std::move(x)); }
Array sqrt(Array x) { return apply(Unary::sqrt, std::move(x)); }
Array exp(Array x) { return apply(Unary::exp, std::move(x)); }
Array log(Array x) { return apply(Unary::log, std::move(x)); }

void put(const Array& whole, Count step, const Array& x) {
  assert(x.size() * whole.shape()[0] == whole.size());
  std::memcpy(whole.at(step * x.size()), x.at(0), x.size() * x.math().element_size);
}

}  // namespace opflake::ops
