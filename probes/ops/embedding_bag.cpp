#include <algorithm>

#include "probes/ops/noise.hpp"

namespace opflake::ops {
namespace {

Result greatest_rows(const Array& table, const std::vector<std::int32_t>& index, const std::vector<std::int32_t>& bags,
                     const Shape& shape) {
  std::vector<std::vector<std::int32_t>> members(shape[0]);
  for (std::size_t i = 0; i < index.size(); ++i) {
    if (bags[i] >= 0) members[bags[i]].push_back(index[i]);
  }
  const Array out(table.math(), shape);
  for (Count bag = 0; bag < shape[0]; ++bag) {
    // An empty bag gives zeros.
    if (members[bag].empty()) members[bag].push_back(-1);
    put(out, bag, reduce(Reduction::max, take(table, 0, members[bag]), {1, shape[1]}));
  }
  return {.value = out, .exact = true};
}

Result evaluate_embedding_bag(const Inputs& in) {
  const spec::OpCase& opcase = in.opcase;
  const std::vector<std::int32_t> index = in.indices("index");
  const Shape bounds = spec::bag_bounds(opcase), &shape = opcase.output.shape;
  const Count padding = opcase.attrs.contains("padding_idx") ? opcase.whole("padding_idx") : -1;
  std::vector<std::int32_t> bags(index.size(), -1), sizes(shape[0]);
  for (Count bag = 0; bag < shape[0]; ++bag) {
    for (Count i = bounds[bag]; i < bounds[bag + 1]; ++i) {
      if (index[i] == padding) continue;
      bags[i] = bag;
      ++sizes[bag];
    }
  }
  if (opcase.text("mode") == "max") return greatest_rows(in["src"], index, bags, shape);

  Array rows = take(in["src"], 0, index);
  if (opcase.has("per_sample_weights"))
    rows = std::move(rows) * in["per_sample_weights"].reshaped({std::ssize(index), 1});
  const Array counts(in.math, {shape[0], 1}, Dtype::s32, sizes.data());
  const Array divisors = opcase.text("mode") == "mean" ? max(counts, 1) : 1;
  const Array y = add_at(rows, 0, bags, shape[0]) / divisors;
  if (!in.reference) return {y};
  const Array magnitudes = add_at(abs(rows), 0, bags, shape[0]) / divisors,
              noise = sum_noise(in, magnitudes, y, counts);
  if (!opcase.narrow_steps) return {y, noise};
  return {y, noise + narrow_sum_noise(in, magnitudes, y, std::ranges::max(sizes))};
}

}  // namespace

const Op kEmbeddingBag{evaluate_embedding_bag, no_primitive};

}  // namespace opflake::ops
