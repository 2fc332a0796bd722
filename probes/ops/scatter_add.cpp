#include <algorithm>

#include "probes/ops/noise.hpp"

namespace opflake::ops {
namespace {

Result evaluate_scatter_add(const Inputs& in) {
  const spec::Tensor& given = in.opcase.input("index");
  std::vector<std::int32_t> index = in.indices("index");
  Array x = in["src"];
  Count size = in.opcase.whole("size");
  // An index for each element moves it along the first axis alone.
  if (given.shape.size() > 1) {
    const Count inner = spec::product(given.shape, 1);
    for (Count i = 0; i < std::ssize(index); ++i) index[i] = index[i] * inner + i % inner;
    x = x.reshaped({x.size()});
    size *= inner;
  }
  const Array y = add_at(x, 0, index, size, in.threads);
  if (!in.reference) return {y};
  const Array sizes = abs(x);
  return {y, sum_noise(in, add_at(sizes, 0, index, size), y, add_at(sizes > 0, 0, index, size))};
}

}  // namespace

const Op kScatterAdd{evaluate_scatter_add, no_primitive};

}  // namespace opflake::ops
