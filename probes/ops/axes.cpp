#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>
#include <random>
#include <thread>

#include "probes/ops/walk.hpp"

namespace opflake::ops {
namespace {

Axis axis_of(const Shape& shape, std::size_t first, std::size_t last) {
  return {spec::product(shape, 0, first), spec::product(shape, first, last), spec::product(shape, last)};
}

// Chunks are handed out in a new order each time, as by a work-stealing scheduler. Without that, the threads of a
// busy or single-core host would run one after the other, and the race would not show.
void add_in_parallel(const Array& x, std::span<const std::int32_t> index, const Array& out, int threads) {
  const Axis axis = axis_of(out.shape(), 0, 1);
  const Count count = std::ssize(index), chunk = std::max<Count>(1, count / (64 * threads));
  std::vector<Count> starts;
  for (Count start = 0; start < count; start += chunk) starts.push_back(start);
  static std::minstd_rand scheduler(std::random_device{}());
  std::ranges::shuffle(starts, scheduler);
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t mine = next++; mine < starts.size(); mine = next++) {
      const Count start = starts[mine];
      x.math().add_at(x.at(start * axis.inner), axis, &index[start], std::min(chunk, count - start), true, out.at(0));
    }
  };
  std::vector<std::jthread> team(threads - 1);
  for (std::jthread& thread : team) thread = std::jthread(work);
  work();
}

}  // namespace

Array reduce(Reduction reduction, Array x, const Shape& kept) {
  for (std::size_t last = kept.size(); last > 0; --last) {
    Shape shape = x.shape();
    std::size_t first = last;
    while (first > 0 && kept[first - 1] == 1) shape[--first] = 1;
    if (shape == x.shape()) continue;
    Array out(x.math(), shape);
    x.math().reduce(reduction, x.at(0), axis_of(x.shape(), first, last), out.at(0));
    x = std::move(out);
  }
  return x;
}

Array sum(Array x, const Shape& kept) { return reduce(Reduction::sum, std::move(x), kept); }

Array mean(Array x, const Shape& kept) {
  const Count terms = x.size() / spec::product(kept);
  return sum(std::move(x), kept) / terms;
}

Array scan(const Array& x, std::size_t axis) {
  Array out(x.math(), x.shape());
  x.math().scan(x.at(0), axis_of(x.shape(), axis, axis + 1), out.at(0));
  return out;
}

Array counting(const Math& math, Shape shape) {
  std::vector<std::int32_t> numbers(spec::product(shape));
  std::iota(numbers.begin(), numbers.end(), 0);
  return {math, std::move(shape), Dtype::s32, numbers.data()};
}

Array permute(const Array& x, const Shape& order) {
  Shape shape, strides;
  for (Count axis : order) {
    shape.push_back(x.shape()[axis]);
    strides.push_back(spec::product(x.shape(), axis + 1));
  }
  Array out(x.math(), shape);
  auto axes = loop_over<2>(shape, {strides, spec::strides_of(shape)});
  const Stride<2> columns = take_last(axes);
  // The axis along which the input is contiguous goes next to the output's.
  std::ranges::stable_partition(axes, [](const Stride<2>& axis) { return axis.steps[0] != 1; });
  const Stride<2> rows = take_last(axes);
  walk(axes, [&](const std::array<Count, 2>& at) {
    x.math().copy(x.at(at[0]), rows.steps[0], columns.steps[0], out.at(at[1]), rows.steps[1], rows.size, columns.size);
  });
  return out;
}

Array flip(const Array& x) {
  Shape order(x.shape().size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.end()[-1], order.end()[-2]);
  return permute(x, order);
}

Array matmul(const Array& left, const Array& right) {
  const std::size_t rank = left.shape().size();
  const Count rows = left.shape()[rank - 2], terms = left.shape()[rank - 1], columns = right.shape()[rank - 1];
  const auto batch_of = [](const Array& x) { return Shape(x.shape().begin(), x.shape().end() - 2); };
  const Shape batch = spec::broadcast(batch_of(left), batch_of(right));
  Shape shape = batch;
  shape.insert(shape.end(), {rows, columns});
  Array out(left.math(), shape);
  walk(loop_over<3>(batch, {broadcast_strides(left.shape(), rank), broadcast_strides(right.shape(), rank),
                            spec::strides_of(shape)}),
       [&](const std::array<Count, 3>& at) {
         left.math().gemm(left.at(at[0]), right.at(at[1]), out.at(at[2]), rows, terms, columns);
       });
  return out;
}

Array take(const Array& x, std::size_t axis, std::span<const std::int32_t> index, double fill) {
  Shape shape = x.shape();
  shape[axis] = std::ssize(index);
  Array out(x.math(), shape);
  x.math().take(x.at(0), axis_of(x.shape(), axis, axis + 1), index.data(), shape[axis], fill, out.at(0));
  return out;
}

Array add_at(const Array& x, std::size_t axis, std::span<const std::int32_t> index, Count size, int threads) {
  Shape shape = x.shape();
  shape[axis] = size;
  Array out(x.math(), shape);
  std::memset(out.at(0), 0, out.size() * x.math().element_size);
  if (threads > 1) {
    add_in_parallel(x, index, out, threads);
  } else {
    x.math().add_at(x.at(0), axis_of(shape, axis, axis + 1), index.data(), std::ssize(index), false, out.at(0));
  }
  return out;
}

}  // namespace opflake::ops
