#include <utility>

#include "probes/ops/noise.hpp"

namespace opflake::ops {
namespace {

Result softmax_forward(const Inputs& in, const Shape& row, bool logarithm) {
  Array x = in["src"];
  const Array peak = reduce(Reduction::max, x, row);
  Array shifted = std::move(x) - peak;
  Array terms = exp(shifted);
  const Array total = sum(terms, row);
  const Array row_noise = in.reference ? kExponentialNoise + positive_sum_noise(in, terms, total) : 0;
  const Array y = logarithm ? shifted - log(total) : std::move(terms) * (1 / total);
  if (!in.reference) return {y};
  // Some kernels subtract peak + log(total) in one step.
  if (logarithm) return {y, row_noise + kLogarithmNoise + 2 * abs(peak) - 2 * y};
  // Rounding the argument of exp moves its result by as many units as the argument is large.
  return {y, where(y, (row_noise - 2 * std::move(shifted)) * y)};
}

Result evaluate_softmax(const Inputs& in) {
  const spec::OpCase& opcase = in.opcase;
  const bool logarithm = opcase.forward_op == "log_softmax";
  Shape row = opcase.src().shape;
  const Count terms = std::exchange(row[opcase.axis(opcase.whole("axis"))], 1);
  if (!opcase.backward()) return softmax_forward(in, row, logarithm);

  const bool given = opcase.whole("from_output");
  const Result forward = given ? Result{in["src"]} : softmax_forward(in, row, logarithm);
  const Array &y = forward.value, dy = in["diff_dst"];
  const Array y_noise = in.reference && !given ? forward.envelope + 2 * storage_noise(in, y) : 0;
  if (logarithm) {
    const Array total = sum(dy, row), share = exp(y), dx = dy - share * total;
    if (!in.reference) return {dx};
    const Array share_noise = y_noise + kExponentialNoise + 2 * abs(y);
    return {dx, 2 * abs(dy) +
                    where(share, share * (share_noise * abs(total) + sum_noise(in, sum(abs(dy), row), total, terms)))};
  }
  const Array total = sum(y * dy, row), dx = y * (dy - total);
  if (!in.reference) return {dx};
  const Array total_noise = sum_noise(in, sum(abs(y * dy), row), total, terms) + sum(y_noise * abs(dy), row);
  return {dx, y_noise * abs(dy - total) + abs(y) * (total_noise + 2 * abs(dy))};
}

PrimitiveCall call_softmax(const spec::OpCase& opcase) {
  PrimitiveCall call =
      call_for(opcase, Primitive::softmax, opcase.forward_op == "softmax" ? "softmax_accurate" : "softmax_log");
  call.axis = opcase.axis(opcase.whole("axis"));
  if (opcase.backward() && opcase.whole("from_output"))
    call.operands[Role::dst] = call.operands.extract(Role::src).mapped();
  return call;
}

}  // namespace

const Op kSoftmax{evaluate_softmax, call_softmax};

}  // namespace opflake::ops
