#include "probes/ops/noise.hpp"

namespace opflake::ops {
namespace {

Result evaluate_reduce(const Inputs& in) {
  const std::string_view kind = std::string_view(in.opcase.op).substr(std::string_view("reduce_").size());
  const Shape kept = spec::reduced_shape(in.opcase);
  const Array x = in["src"];
  const Count count = x.size() / spec::product(kept);
  if (kind == "max" || kind == "min")
    return {.value = reduce(kind == "max" ? Reduction::max : Reduction::min, x, kept), .exact = true};
  if (kind == "prod") {
    const Array y = reduce(Reduction::prod, x, kept);
    return {y, sum_noise(in, abs(y), 2 * y, count)};
  }
  if (kind == "sum" || kind == "mean") {
    const Count divisor = kind == "mean" ? count : 1;
    const Array y = sum(x, kept) / divisor;
    return {y, in.reference ? sum_noise(in, sum(abs(x), kept) / divisor, y, count) : 0};
  }
  const Array peak = kind == "log_sum_exp" ? reduce(Reduction::max, x, kept) : 0;
  const Array terms = kind == "l1" ? abs(x) : kind == "log_sum_exp" ? exp(x - peak) : x * x, total = sum(terms, kept);
  const Array noise = in.reference ? positive_sum_noise(in, terms, total) : 0;
  if (kind == "log_sum_exp") return {peak + log(total), noise + 24 + 4 * log(total)};
  const Array y = kind == "l2" ? sqrt(total) : total;
  return {y, noise * y};
}

Call call_reduce(const spec::OpCase& opcase) {
  static const std::map<std::string_view, std::pair<const char*, float>> kAlgorithms{
      {"reduce_sum", {"reduction_sum", 0}},        {"reduce_mean", {"reduction_mean", 0}},
      {"reduce_max", {"reduction_max", 0}},        {"reduce_min", {"reduction_min", 0}},
      {"reduce_prod", {"reduction_mul", 0}},       {"reduce_l1", {"reduction_norm_lp_sum", 1}},
      {"reduce_l2", {"reduction_norm_lp_sum", 2}}, {"reduce_sum_square", {"reduction_norm_lp_power_p_sum", 2}}};
  const auto found = kAlgorithms.find(opcase.op);
  if (found == kAlgorithms.end()) throw Unsupported("it has no " + opcase.op);
  Call call = call_for(opcase, Primitive::reduction, found->second.first);
  call.alpha = found->second.second;
  reshape(call.operands[Role::dst], spec::reduced_shape(opcase));
  return call;
}

}  // namespace

const Op kReduce{evaluate_reduce, call_reduce};

}  // namespace opflake::ops
