#include <cmath>

#include "probes/ops/noise.hpp"

namespace opflake::ops {
namespace {

// The p-norm of the last axis. Expanding the square instead, into a matrix product, cancels where two rows are close
// beside their size, and is not excused.
Result length_of(const Inputs& in, Array differences) {
  constexpr double kPowerNoise = 32;
  const double p = in.opcase.number("p");
  Shape kept = differences.shape();
  kept.back() = 1;
  const Array sizes = abs(std::move(differences));
  if (p == 0) return {sum(sizes > 0, kept)};
  const Array terms = p == 1 || std::isinf(p) ? sizes : p == 2 ? sizes * sizes : pow(sizes, p);
  const Array total = reduce(std::isinf(p) ? Reduction::max : Reduction::sum, terms, kept);
  const Array y = p == 1 || std::isinf(p) ? total : p == 2 ? sqrt(total) : pow(total, 1 / p);
  if (!in.reference) return {y};
  Array relative = std::isinf(p) ? 0 : positive_sum_noise(in, terms, total) / p;
  // The last part is for the rounding of 1 / p.
  if (p != 1 && p != 2 && !std::isinf(p)) relative = relative + kPowerNoise * (1 + 1 / p) + where(y, abs(log(y)));
  // The differences may be stored in the inputs' type, before epsilon is added and after.
  return {y, relative * y + 2 * storage_noise(in, y)};
}

// One row of `src` at a time, against all of `other`.
Result all_pairs(const Inputs& in) {
  const Array rows = in["src"], others = in["other"];
  const Shape& shape = in.opcase.output.shape;
  const Count count = shape.end()[-2], batch = spec::product(shape, 0, shape.size() - 2);
  const Result by_row{Array(in.math, {count, batch, shape.back()}), Array(in.math, {count, batch, shape.back()})};
  for (std::int32_t row = 0; row < count; ++row) {
    const Result one = length_of(in, take(rows, rows.shape().size() - 2, {&row, 1}) - others);
    put(by_row.value, row, one.value);
    if (in.reference) put(by_row.envelope, row, one.envelope + where(0, one.value));
  }
  return {permute(by_row.value, {1, 0, 2}), in.reference ? permute(by_row.envelope, {1, 0, 2}) : 0};
}

Result evaluate_distance(const Inputs& in) {
  if (in.opcase.op == "cdist") return all_pairs(in);
  const double epsilon = in.attribute("epsilon");
  const Array differences = in["src"] - in["other"] + epsilon;
  Result length = length_of(in, differences);
  if (!in.reference) return length;
  return {length.value,
          length.envelope + 2 * differences.shape().back() * storage_noise(in, where(0, length.value) + epsilon)};
}

}  // namespace

const Op kDistance{evaluate_distance, no_primitive};

}  // namespace opflake::ops
