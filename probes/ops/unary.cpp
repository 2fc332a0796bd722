#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "probes/ops/noise.hpp"

namespace opflake::ops {
namespace {

// What sound approximations reach: (relative + relative_per_x * |x|) * |y| + absolute + absolute_per_x * |x|.
// The second part is for the rounded argument of an exp, and the last two for a difference such as 1 + erf(x).
struct Accuracy {
  double relative = 0;
  double relative_per_x = 0;
  double absolute = 0;
  double absolute_per_x = 0;
};

// A constant of oneDNN's call: a number, or the name of an attribute.
using Constant = std::variant<double, const char*>;
using X = const Array&;
using In = const Inputs&;

struct Function {
  std::string_view name;
  Array (*value)(X, In);
  Accuracy value_accuracy;  // all zeros: it is exact
  Array (*slope)(X, In);
  Accuracy slope_accuracy;
  std::string_view algorithm = {};
  Constant alpha = 0.0;
  Constant beta = 0.0;
};

constexpr double kRootHalf = std::numbers::sqrt2 / 2;
constexpr double kRootTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kCubic = 0.044715;

Array tanh_of(Array x) { return apply(Unary::tanh, std::move(x)); }
Array sigmoid(X x) { return 1 / (1 + exp(0 - x)); }
Array softplus(X x) { return max(x, 0) + apply(Unary::log1p, exp(0 - abs(x))); }
Array normal_cdf(X x) { return 0.5 * apply(Unary::erf, x * kRootHalf) + 0.5; }
Array gelu_tanh_gate(X x) { return tanh_of(kRootTwoOverPi * x * (1 + kCubic * x * x)); }
Array inside(X x, double low, double high) { return (x > low) * (high > x); }
Array unit_clip(Array x) { return min(max(std::move(x), 0), 1); }
Array elu(X x, In in) { return max(x, 0) + in.attribute("alpha") * apply(Unary::expm1, min(x, 0)); }
Array elu_slope(X x, In in) { return (x > 0) + where(1 - (x > 0), in.attribute("alpha") * exp(x)); }

Array gelu_tanh_slope(X x, In) {
  const Array gate = gelu_tanh_gate(x), bend = 1 - gate * gate;
  return 0.5 * (1 + gate + where(bend, bend * x * kRootTwoOverPi * (1 + 3 * kCubic * x * x)));
}

Array mish_slope(X x, In) {
  const Array gate = tanh_of(softplus(x));
  return gate + x * sigmoid(x) * (1 - gate * gate);
}

Array swish_slope(X x, In in) {
  const Array scaled = in.attribute("alpha") * x, gate = sigmoid(scaled);
  return gate * (1 + scaled * (1 - gate));
}

// clang-format off
const auto kFunctions = std::to_array<Function>({
    {"abs", [](X x, In) { return abs(x); }, {},
            [](X x, In) { return (x > 0) - (0 > x); }, {}, "eltwise_abs"},
    {"affine", [](X x, In in) { return in.attribute("alpha") * x + in.attribute("beta"); }, {2},
               [](X, In in) { return Array(in.attribute("alpha")); }, {}, "eltwise_linear", "alpha", "beta"},
    {"clip", [](X x, In in) { return min(max(x, in.attribute("min")), in.attribute("max")); }, {1},
             [](X x, In in) { return inside(x, in.attribute("min"), in.attribute("max")); }, {},
             "eltwise_clip_v2", "min", "max"},
    {"cos", [](X x, In) { return apply(Unary::cos, x); }, {8, 0, 2},
            [](X x, In) { return 0 - apply(Unary::sin, x); }, {8, 0, 2}},
    {"elu", elu, {16, 0, 8}, elu_slope, {16, 2, 4}, "eltwise_elu", "alpha"},
    {"erf", [](X x, In) { return apply(Unary::erf, x); }, {16, 0, 16},
            [](X x, In) { return 2 * std::numbers::inv_sqrtpi * exp(0 - x * x); }, {16, 20, 1}},
    {"exp", [](X x, In) { return exp(x); }, {16, 2},
            [](X x, In) { return exp(x); }, {16, 2}, "eltwise_exp"},
    {"expm1", [](X x, In) { return apply(Unary::expm1, x); }, {16, 2},
              [](X x, In) { return exp(x); }, {16, 2, 16}},
    {"gelu", [](X x, In) { return x * normal_cdf(x); }, {16, 0, 0, 16},
             [](X x, In) { return normal_cdf(x) + x * (kRootTwoOverPi / 2) * exp(-0.5 * x * x); }, {16, 0, 24},
             "eltwise_gelu_erf"},
    {"gelu_tanh", [](X x, In) { return x * (0.5 * gelu_tanh_gate(x) + 0.5); }, {16, 0, 0, 16},
                  gelu_tanh_slope, {16, 0, 24, 48}, "eltwise_gelu_tanh"},
    {"hard_sigmoid", [](X x, In in) { return unit_clip(in.attribute("alpha") * x + in.attribute("beta")); }, {2, 0, 2},
                     [](X x, In in) {
                       return in.attribute("alpha") * inside(in.attribute("alpha") * x + in.attribute("beta"), 0, 1);
                     }, {2}, "eltwise_hardsigmoid", "alpha", "beta"},
    {"hard_swish", [](X x, In) { return x * unit_clip(x / 6 + 0.5); }, {4, 0, 0, 2},
                   [](X x, In) { return where(inside(x, -3, 3), x / 3 + 0.5) + (1 - (3 > x)); }, {4, 0, 4},
                   "eltwise_hardswish", 1.0 / 6, 0.5},
    {"leaky_relu", [](X x, In in) { return max(x, 0) + in.attribute("alpha") * min(x, 0); }, {1},
                   [](X x, In in) { return (x > 0) + in.attribute("alpha") * (1 - (x > 0)); }, {1},
                   "eltwise_relu", "alpha"},
    {"log", [](X x, In) { return log(x); }, {16, 0, kLogarithmNoise},
            [](X x, In) { return 1 / x; }, {4}, "eltwise_log"},
    {"log1p", [](X x, In) { return apply(Unary::log1p, x); }, {16},
              [](X x, In) { return 1 / (1 + x); }, {4}},
    {"mish", [](X x, In) { return x * tanh_of(softplus(x)); }, {32, 0, 0, 8},
             mish_slope, {32, 0, 16, 32}, "eltwise_mish"},
    {"neg", [](X x, In) { return -1 * x; }, {},
            [](X, In) { return Array(-1); }, {}, "eltwise_linear", -1.0},
    {"pow", [](X x, In in) { return pow(x, in.attribute("exponent")); }, {32},
            [](X x, In in) {
              return where(in.attribute("exponent"), in.attribute("exponent") * pow(x, in.attribute("exponent") - 1));
            }, {64}, "eltwise_pow", 1.0, "exponent"},
    {"reciprocal", [](X x, In) { return 1 / x; }, {4},
                   [](X x, In) { return -1 / (x * x); }, {8}, "eltwise_pow", 1.0, -1.0},
    {"relu", [](X x, In) { return max(x, 0); }, {},
             [](X x, In) { return x > 0; }, {}, "eltwise_relu"},
    {"rsqrt", [](X x, In) { return 1 / sqrt(x); }, {8},
              [](X x, In) { return -0.5 / (x * sqrt(x)); }, {16}, "eltwise_pow", 1.0, -0.5},
    {"selu", [](X x, In in) { return in.attribute("gamma") * elu(x, in); }, {16, 0, 8},
             [](X x, In in) { return in.attribute("gamma") * elu_slope(x, in); }, {16, 2, 4}},
    {"sigmoid", [](X x, In) { return sigmoid(x); }, {16, 2, 4},
                [](X x, In) { return sigmoid(x) * sigmoid(0 - x); }, {32, 2, 8}, "eltwise_logistic"},
    {"sin", [](X x, In) { return apply(Unary::sin, x); }, {8, 0, 0, 1},
            [](X x, In) { return apply(Unary::cos, x); }, {8, 0, 2}},
    {"softplus", [](X x, In) { return softplus(x); }, {16, 0, 16, 10},
                 [](X x, In) { return sigmoid(x); }, {16, 2, 4}, "eltwise_soft_relu", 1.0},
    {"sqrt", [](X x, In) { return sqrt(x); }, {4},
             [](X x, In) { return 0.5 / sqrt(x); }, {8}, "eltwise_sqrt"},
    {"square", [](X x, In) { return x * x; }, {1},
               [](X x, In) { return 2 * x; }, {1}, "eltwise_square"},
    {"swish", [](X x, In in) { return x * sigmoid(in.attribute("alpha") * x); }, {16, 2, 0, 4},
              swish_slope, {32, 0, 8, 8}, "eltwise_swish", "alpha"},
    {"tanh", [](X x, In) { return tanh_of(x); }, {24},
             [](X x, In) { return 1 - pow(tanh_of(x), 2); }, {4, 0, 48}, "eltwise_tanh"},
});
// clang-format on

const Function& function_of(const spec::OpCase& opcase) {
  const bool tanh_form = opcase.forward_op == "gelu" && opcase.text("approximate") == "tanh";
  const auto* found = std::ranges::find(kFunctions, tanh_form ? "gelu_tanh" : opcase.forward_op, &Function::name);
  if (found == kFunctions.end()) throw Unsupported("there is no function for " + opcase.op);
  return *found;
}

Array noise_of(const Accuracy& accuracy, X x, X y, In in) {
  // Past these, an exp has left the type's range, and a gate is shut or open.
  const double exp_range = accumulator_of(in.opcase) == Dtype::f64 ? 745 : 104;
  constexpr double kGateRange = 20;
  Array relative = accuracy.relative;
  if (accuracy.relative_per_x) relative = min(abs(x), exp_range) * accuracy.relative_per_x + accuracy.relative;
  Array noise = abs(y) * std::move(relative);
  if (accuracy.absolute_per_x) noise = std::move(noise) + min(abs(x), kGateRange) * accuracy.absolute_per_x;
  if (!accuracy.absolute) return noise;
  const double scale = in.opcase.attrs.contains("alpha") ? std::max(1.0, std::abs(in.attribute("alpha"))) : 1;
  return std::move(noise) + accuracy.absolute * scale;
}

// Frameworks take some slopes from the stored forward output, or compose them of other ops, storing each step.
Array stored_slope_noise(const Function& function, X x, X slope, In in) {
  if (std::ranges::count(name_list("tanh", "sigmoid", "expm1"), function.name))
    return 2 * storage_noise(in, function.value(x, in));
  if (function.name == "erf") return storage_noise(in, slope) * 2 + storage_noise(in, slope * x * x);
  static const std::map<std::string_view, double> kRoundings{{"log1p", 1}, {"pow", 2}, {"reciprocal", 3}, {"rsqrt", 5}};
  const auto roundings = kRoundings.find(function.name);
  return roundings == kRoundings.end() ? 0 : roundings->second * storage_noise(in, slope);
}

Result evaluate_unary(In in) {
  const Function& function = function_of(in.opcase);
  const Array x = in["src"];
  if (!in.opcase.backward()) {
    const Array y = function.value(x, in);
    if (!in.reference || !function.value_accuracy.relative) return {.value = y, .exact = true};
    // The product is rounded before a constant that may cancel it.
    if (function.name == "affine") return {y, 2 * abs(y) + storage_noise(in, y - in.attribute("beta"))};
    return {y, noise_of(function.value_accuracy, x, y, in)};
  }
  const Array slope = function.slope(x, in), dy = in["diff_dst"];
  if (!in.reference || !function.slope_accuracy.relative) return {dy * slope};
  Array noise = noise_of(function.slope_accuracy, x, slope, in) + stored_slope_noise(function, x, slope, in);
  return {dy * slope, std::move(noise) * abs(dy)};
}

PrimitiveCall call_unary(const spec::OpCase& opcase) {
  const Function& function = function_of(opcase);
  if (function.algorithm.empty()) throw Unsupported(fmt::format("it has no {}", function.name));
  const auto value_of = [&](const Constant& constant) {
    return constant.index() == 0 ? std::get<double>(constant) : opcase.number(std::get<const char*>(constant));
  };
  PrimitiveCall call = call_for(opcase, Primitive::eltwise, std::string(function.algorithm));
  call.alpha = value_of(function.alpha);
  call.beta = value_of(function.beta);
  return call;
}

}  // namespace

const Op kUnary{evaluate_unary, call_unary};

}  // namespace opflake::ops
