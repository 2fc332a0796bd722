#include "probes/ops/noise.hpp"

namespace opflake::ops {
namespace {

Result log_sum_exp(const Inputs& in, const Array& x, const Shape& kept) {
  const Array peak = reduce(Reduction::max, x, kept), terms = exp(x - peak), total = sum(terms, kept);
  if (!in.reference) return {peak + log(total)};
  return {peak + log(total), positive_sum_noise(in, terms, total) + kExponentialNoise + 4 * log(total)};
}

Result evaluate_reduce(const Inputs& in) {
  const std::string& op = in.opcase.op;
  const Shape kept = spec::reduced_shape(in.opcase);
  const Array x = in["src"];
  const Count count = x.size() / spec::product(kept);
  if (op == "reduce_max") return {.value = reduce(Reduction::max, x, kept), .exact = true};
  if (op == "reduce_min") return {.value = reduce(Reduction::min, x, kept), .exact = true};
  if (op == "reduce_log_sum_exp") return log_sum_exp(in, x, kept);
  if (op == "reduce_prod") {
    const Array y = reduce(Reduction::prod, x, kept);
    return {y, sum_noise(in, abs(y), 2 * y, count)};
  }
  if (op == "reduce_sum" || op == "reduce_mean") {
    const Count divisor = op == "reduce_mean" ? count : 1;
    const Array y = sum(x, kept) / divisor;
    return {y, in.reference ? sum_noise(in, sum(abs(x), kept) / divisor, y, count) : 0};
  }
  const Array terms = op == "reduce_l1" ? abs(x) : x * x, total = sum(terms, kept);
  const Array y = op == "reduce_l2" ? sqrt(total) : total;
  return {y, in.reference ? positive_sum_noise(in, terms, total) * y : 0};
}

PrimitiveCall call_reduce(const spec::OpCase& opcase) {
  static const std::map<std::string_view, std::pair<const char*, float>> kAlgorithms{
      {"reduce_sum", {"reduction_sum", 0}},        {"reduce_mean", {"reduction_mean", 0}},
      {"reduce_max", {"reduction_max", 0}},        {"reduce_min", {"reduction_min", 0}},
      {"reduce_prod", {"reduction_mul", 0}},       {"reduce_l1", {"reduction_norm_lp_sum", 1}},
      {"reduce_l2", {"reduction_norm_lp_sum", 2}}, {"reduce_sum_square", {"reduction_norm_lp_power_p_sum", 2}}};
  const auto found = kAlgorithms.find(opcase.op);
  if (found == kAlgorithms.end()) throw Unsupported("it has no " + opcase.op);
  PrimitiveCall call = call_for(opcase, Primitive::reduction, found->second.first);
  call.alpha = found->second.second;
  reshape(call.operands[Role::dst], spec::reduced_shape(opcase));
  return call;
}

}  // namespace

const Op kReduce{evaluate_reduce, call_reduce};

}  // namespace opflake::ops
