#include <fmt/format.h>

#include <cmath>
#include <ranges>

#include "probes/spec/fusion.hpp"
#include "probes/spec/numbers.hpp"
#include "probes/spec/onednn/draft.hpp"
#include "probes/spec/words.hpp"

// A line seldom gives the values of its scales and zero points. Those that it leaves out are made up as a calibration
// would choose them, so that the output fills its range and does not saturate.
namespace opflake::spec::onednn {
namespace {

constexpr double kTypicalSteps = 30;  // of an 8-bit output from its zero point
constexpr std::int64_t kMostConstants = 1 << 16;

struct QuantisationValues {
  Shape shape;
  std::optional<double> value;
};

// "POLICY:VALUE:TYPE:GROUPS", of which all but the first may be left out.
QuantisationValues constants_in(const Draft& draft, const std::string& tensor, std::string_view text,
                                const Shape& output) {
  const std::vector<std::string_view> fields = split(text, ':');
  if (fields.size() > 1 && fields.back().find('x') != std::string_view::npos) throw InputError("it is given by groups");
  QuantisationValues constants;
  if (fields.size() > 1 && fields[1].find_first_of("-.0123456789") == 0) constants.value = number_in(fields[1]);
  const Shape& whole = tensor == "dst" ? output : draft.opcase.input(tensor).shape;
  // oneDNN's weights have other axes than the case's.
  const bool by_channel = tensor == "weights" && !is_common(fields[0]);
  constants.shape = by_channel ? draft.masked(output, "per_oc") : draft.masked(whole, fields[0]);
  if (tensor == "src" && draft.opcase.has("weights") && product(constants.shape) > 1)
    throw InputError("it has several values");
  if (by_channel || product(constants.shape) == 1) constants.shape = {product(constants.shape)};
  if (product(constants.shape) > kMostConstants) throw InputError("it has too many values");
  return constants;
}

// The root mean square of a made-up input's real values.
double spread_of(const OpCase& opcase, const std::string& tensor) {
  const Tensor& made_up = opcase.input(tensor);
  const auto first = [&](const std::string& input, double absent) {
    return opcase.has(input) ? opcase.input(input).numbers[0] : absent;
  };
  const double low = made_up.numbers[0], high = made_up.numbers[1], zero = first(tensor + "_zero_point", 0);
  const double steps =
      made_up.fill == Fill::normal ? high : std::hypot((high - low) / std::sqrt(12), (low + high) / 2 - zero);
  return steps * first(tensor + "_scale", 1);
}

double output_spread(const OpCase& opcase, const Shape& output) {
  if (!opcase.has("weights")) return opcase.op == "softmax" ? 0.1 : spread_of(opcase, "src");
  const double channels = opcase.op == "matmul" ? output.back() : output[1];
  return spread_of(opcase, "src") * spread_of(opcase, "weights") *
         std::sqrt(product(opcase.input("weights").shape) / channels);
}

double made_up_scale(const Draft& draft, const std::string& tensor, const Shape& output) {
  const OpCase& opcase = draft.opcase;
  const bool narrow_output = size_of(draft.dtype("dst")) == 1;
  if (tensor == "dst") return narrow_output ? output_spread(opcase, output) / kTypicalSteps : 0.7;
  // The first input's scale comes after the second's, and sets the size of the output.
  if (tensor == "other" || (tensor == "weights" && draft.problem.scales.contains("src")))
    return 1 / spread_of(opcase, tensor);
  const bool rescaled = draft.problem.scales.contains("dst") || !is_integer(draft.dtype("dst"));
  return (rescaled ? 1 : kTypicalSteps) / output_spread(opcase, output);
}

// Each channel differs from the first, so that a kernel that takes the wrong one shows.
Tensor spread_over(const QuantisationValues& constants, Dtype dtype, double first) {
  Tensor tensor{dtype, constants.shape};
  for (std::int64_t i = 0; i < product(constants.shape); ++i)
    tensor.numbers.push_back(round_to(dtype, is_integer(dtype) ? first + i % 5 : first * (1 - i * 37 % 61 / 128.0)));
  return tensor;
}

std::string tensor_for(const Draft& draft, const std::string& role) {
  static const std::map<std::string, std::string> kTensors{
      {"src", "src"}, {"src1", "other"}, {"wei", "weights"}, {"dst", "dst"}};
  const std::vector<std::string> tensors = quantisable_tensors(find_op(draft.opcase.op).value().row->family);
  if (!kTensors.contains(role) || std::ranges::count(tensors, kTensors.at(role)) == 0)
    throw InputError("this op has none there");
  return kTensors.at(role);
}

// These return whether the line gave the value.

bool add_zero_point(Draft& draft, const std::string& role, std::string_view text, const Shape& output) {
  const std::string tensor = tensor_for(draft, role);
  const QuantisationValues constants = constants_in(draft, tensor, text, output);
  const double usual = draft.dtype(role) == Dtype::u8 ? 117 : -3;
  draft.opcase.inputs[tensor + "_zero_point"] = spread_over(constants, Dtype::s32, constants.value.value_or(usual));
  return constants.value.has_value();
}

bool add_scale(Draft& draft, const std::string& role, std::string_view text, const Shape& output) {
  OpCase& opcase = draft.opcase;
  // An output scale multiplies the result, and so does the source's scale of a softmax or a norm.
  const bool linear = opcase.has("weights") || opcase.has("other") || opcase.op == "reorder";
  const bool divides = role != "dst" && !linear;
  const std::string tensor = divides ? "dst"
                                     : tensor_for(draft, role != "out"           ? role
                                                         : opcase.has("weights") ? "wei"
                                                                                 : "src");
  QuantisationValues constants = constants_in(draft, tensor, text, output);
  if (constants.value == 0) throw InputError("it is 0");
  if (divides && constants.value) constants.value = 1 / *constants.value;
  const double earlier =
      opcase.has(tensor + "_scale") && constants.value ? opcase.input(tensor + "_scale").numbers[0] : 1;
  opcase.inputs[tensor + "_scale"] = spread_over(
      constants, Dtype::f32, constants.value ? earlier * *constants.value : made_up_scale(draft, tensor, output));
  return constants.value.has_value();
}

}  // namespace

void draft_scales(Draft& draft, const Shape& output) {
  bool all_given = true;
  const auto add_all = [&](const char* kind, const std::map<std::string, std::string>& by_role, auto add) {
    // In this order "dst" is the last, and its scale follows from the others.
    for (const auto& [role, text] : by_role | std::views::reverse) {
      try {
        all_given &= add(draft, role, text, output);
      } catch (const InputError& error) {
        draft.note(fmt::format("The {} of {:.20} is not honoured: {}.", kind, role, error.what()));
      }
    }
  };
  add_all("zero point", draft.problem.zero_points, add_zero_point);
  add_all("scale", draft.problem.scales, add_scale);
  if (!all_given) draft.note("The line does not give the value of every scale and zero point; the case makes them up.");
}

}  // namespace opflake::spec::onednn
