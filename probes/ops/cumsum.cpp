#include <numeric>

#include "probes/ops/noise.hpp"

namespace opflake::ops {
namespace {

Result evaluate_cumsum(const Inputs& in) {
  const std::size_t axis = in.opcase.axis(in.opcase.whole("axis"));
  const bool exclusive = in.opcase.whole("exclusive"), reverse = in.opcase.whole("reverse");
  // The places in the order in which they are added. An exclusive sum starts one before the first.
  std::vector<std::int32_t> order(in.opcase.src().shape[axis]);
  std::iota(order.begin(), order.end(), 0);
  if (reverse) std::ranges::reverse(order);
  std::vector<std::int32_t> terms = order;
  if (exclusive) {
    terms.pop_back();
    terms.insert(terms.begin(), -1);
  }
  const auto running = [&](const Array& x) { return take(scan(take(x, axis, terms), axis), axis, order); };
  const Array x = in["src"], y = running(x);
  if (!in.reference) return {y};
  return {y, sum_noise(in, running(abs(x)), y, running(abs(x) > 0))};
}

}  // namespace

const Op kCumsum{evaluate_cumsum, no_primitive};

}  // namespace opflake::ops
