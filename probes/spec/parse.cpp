#include <fmt/format.h>

#include <cmath>
#include <functional>

#include "probes/spec/arguments.hpp"
#include "probes/spec/geometry.hpp"
#include "probes/spec/hard_numbers.hpp"
#include "probes/spec/tensor.hpp"
#include "probes/spec/words.hpp"

namespace opflake::spec {
namespace {

Dtype usual_output_type(const OpCase& opcase) {
  if (opcase.op == "dequantize") return opcase.has("scale") ? opcase.input("scale").dtype : Dtype::f32;
  if (opcase.op == "quantize") {
    return opcase.has("zero_point") && opcase.input("zero_point").dtype == Dtype::s8 ? Dtype::s8 : Dtype::u8;
  }
  if (opcase.backward()) return opcase.input(opcase.text("wrt")).dtype;
  if (opcase.quantised("dst")) {
    const bool typed = opcase.has("dst_zero_point") && opcase.input("dst_zero_point").dtype > Dtype::s32;
    return (typed ? opcase.input("dst_zero_point") : opcase.src()).dtype == Dtype::s8 ? Dtype::s8 : Dtype::u8;
  }
  const bool scaled = opcase.has("src_scale") || opcase.has("weights_scale") || opcase.has("other_scale");
  if (scaled && is_integer(opcase.src().dtype)) return Dtype::f32;
  if (!is_integer(opcase.src().dtype) || !opcase.has("weights")) return opcase.src().dtype;
  return is_integer(opcase.input("weights").dtype) ? Dtype::s32 : opcase.input("weights").dtype;
}

void check_output_shape(const Shape& shape, const OpCase& opcase) {
  Shape given = shape, inferred = opcase.output.shape;
  std::erase(given, 1);
  std::erase(inferred, 1);
  if (given == inferred || (shape.size() == 1 && shape[0] == product(inferred))) return;
  throw InputError(
      fmt::format("the shape {} disagrees with the op's output, {}", text_of(shape), text_of(opcase.output.shape)));
}

void read_output(const json::value& json, OpCase& opcase) {
  const json::object& keys = object_with(json, "dtype shape layout");
  if (keys.contains("dtype")) opcase.output.dtype = read_dtype(json::decode<std::string>(keys.at("dtype")));
  if (keys.contains("shape")) check_output_shape(read_shape(keys.at("shape")), opcase);
  opcase.output.layout = read_layout(keys, opcase.output.shape.size());
}

Tensor read_result(const json::value& json, Dtype usual, const OpCase& opcase) {
  Tensor tensor = read_tensor(json, usual);
  check_output_shape(tensor.shape, opcase);
  if (tensor.random()) throw InputError("it needs its values, as `data` or `npy`");
  if (tensor.fill != Fill::data) tensor.numbers = std::vector(product(tensor.shape), tensor.numbers[0]);
  tensor.fill = Fill::data;
  tensor.shape = opcase.output.shape;
  tensor.layout.clear();
  return tensor;
}

Tolerance read_tolerance(const json::value& json) {
  const json::object& keys = object_with(json, "atol rtol");
  const auto bound = [&](std::string_view key) {
    const double number = keys.contains(key) ? read_number(keys.at(key)) : 0;
    if (!std::isfinite(number) || number < 0) throw InputError(fmt::format("`{}` must be finite and at least 0", key));
    return number;
  };
  return {bound("atol"), bound("rtol")};
}

int read_threads(const json::value& json) {
  const int threads = json::decode<int>(json);
  if (threads < 1) throw InputError("it must be at least 1");
  if (threads > kMostThreads) throw LimitError(fmt::format("the limit is {}", kMostThreads));
  return threads;
}

void read_post_ops(const json::value& json, OpCase& opcase) {
  if (!json.is_array()) json::refuse(json, "a list");
  for (const json::value& post_op : json.get_array()) read_post_op(post_op, opcase);
}

FailedAssertion read_assertion(const json::value& json) {
  const json::object& keys = object_with(json, "id of");
  if (keys.size() != 2) throw InputError("it needs `id` and `of`");
  FailedAssertion assertion{json::decode<std::string>(keys.at("id")), json::decode<int>(keys.at("of"))};
  if (assertion.id.empty() || assertion.of < 1) throw InputError("`id` must not be empty, and `of` is at least 1");
  return assertion;
}

}  // namespace

std::vector<std::string> listed_cases(std::string_view json) {
  if (!json.starts_with('[')) return {std::string(json)};
  const json::value list = json::parse(quote_hard_numbers(json), "the list of op cases");
  std::vector<std::string> cases;
  std::ranges::transform(list.as_array(), std::back_inserter(cases),
                         [](const json::value& one) { return json::print(one); });
  if (cases.empty()) throw InputError("the list of op cases is empty");
  return cases;
}

OpCase parse_case(std::string_view json) {
  const json::value parsed = json::parse(quote_hard_numbers(json), "the op case");
  const json::object& keys = object_with(parsed,
                                         "opcase name op attrs inputs post_ops output seed tolerance expected actual "
                                         "threads in_place framework assertion notes note comment description");
  if (!keys.contains("opcase") || (keys.at("opcase") != 1 && keys.at("opcase") != 1.0))
    throw InputError("an op case needs \"opcase\": 1");
  const auto with = [&](std::string_view key, const std::function<void(const json::value&)>& read) {
    const json::value* found = keys.if_contains(key);
    if (found && !found->is_null()) reading(key, [&] { read(*found); });
  };
  using Json = const json::value&;

  OpCase opcase;
  read_arguments(keys, opcase);
  with("post_ops", [&](Json post_ops) { read_post_ops(post_ops, opcase); });
  infer_output(opcase);
  opcase.output.dtype = usual_output_type(opcase);
  with("name", [&](Json name) { opcase.name = json::decode<std::string>(name); });
  if (opcase.name.empty()) opcase.name = opcase.op;
  with("output", [&](Json output) { read_output(output, opcase); });
  with("seed",
       [&](Json seed) { opcase.seed = seed.is_uint64() ? seed.get_uint64() : json::decode<std::int64_t>(seed); });
  with("tolerance", [&](Json tolerance) { opcase.tolerance = read_tolerance(tolerance); });
  with("expected", [&](Json tensor) { opcase.expected = read_result(tensor, Dtype::f64, opcase); });
  with("actual", [&](Json tensor) { opcase.actual = read_result(tensor, opcase.output.dtype, opcase); });
  with("threads", [&](Json threads) { opcase.threads = read_threads(threads); });
  with("in_place", [&](Json in_place) { opcase.in_place = json::decode<bool>(in_place); });
  with("framework", [&](Json framework) { opcase.framework = json::decode<std::string>(framework); });
  with("assertion", [&](Json assertion) { opcase.assertion = read_assertion(assertion); });
  with("notes", [&](Json notes) { opcase.notes = json::decode<std::vector<std::string>>(notes); });
  if (opcase.in_place && !opcase.can_run_in_place()) {
    throw InputError(opcase.op + " cannot run in place with these shapes and types");
  }
  return opcase;
}

}  // namespace opflake::spec
