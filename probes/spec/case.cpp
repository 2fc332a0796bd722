#include "probes/spec/case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "probes/spec/tensor.hpp"

namespace opflake::spec {
namespace {

template <class Kind>
const Kind& attribute_of(const OpCase& opcase, std::string_view attr, std::string_view kind) {
  const auto found = opcase.attrs.find(attr);
  if (found == opcase.attrs.end()) throw InputError(fmt::format("{} needs the attribute `{}`", opcase.op, attr));
  if (!std::holds_alternative<Kind>(found->second)) throw InputError(fmt::format("`{}` must be {}", attr, kind));
  return std::get<Kind>(found->second);
}

json::value attribute_json(const Attribute& attr) {
  if (const auto* text = std::get_if<std::string>(&attr)) return json::encode(*text);
  const auto& numbers = std::get<std::vector<double>>(attr);
  return numbers.size() == 1 ? json::encode(numbers[0]) : json::encode(numbers);
}

json::object attributes_json(const Attributes& attrs) {
  json::object members;
  for (const auto& [name, attr] : attrs) members[name] = attribute_json(attr);
  return members;
}

// Moves each post-op's operand from the case's inputs to its own.
json::array post_ops_json(const OpCase& opcase, json::object& inputs) {
  json::array list;
  for (const PostOp& post_op : opcase.post_ops) {
    json::object keys{{"op", post_op.op}};
    if (!post_op.attrs.empty()) keys["attrs"] = attributes_json(post_op.attrs);
    if (!post_op.operand.empty()) {
      keys["inputs"].emplace_object()["other"] = std::move(inputs.at(post_op.operand));
      inputs.stable_erase(post_op.operand);
    }
    list.push_back(std::move(keys));
  }
  return list;
}

}  // namespace

const Tensor& OpCase::input(std::string_view input) const {
  const auto found = inputs.find(input);
  if (found == inputs.end()) throw InputError(fmt::format("{} needs the input `{}`", op, input));
  return found->second;
}

bool OpCase::random() const {
  return std::ranges::any_of(inputs, [](const auto& input) { return input.second.random(); });
}

bool OpCase::can_run_in_place() const {
  using enum OpFamily;
  const Tensor& first = input(overwritten());
  return (is_norm(family) || family == unary || family == binary || family == softmax) && post_ops.empty() &&
         first.shape == output.shape && first.dtype == output.dtype;
}

double OpCase::number(std::string_view attr) const {
  const auto& numbers = attribute_of<std::vector<double>>(*this, attr, "a number");
  if (numbers.size() != 1) throw InputError(fmt::format("`{}` must be one number", attr));
  return numbers[0];
}

std::int64_t OpCase::whole(std::string_view attr) const { return as_whole(number(attr)); }

const std::string& OpCase::text(std::string_view attr) const {
  return attribute_of<std::string>(*this, attr, "a string");
}

std::vector<double> OpCase::numbers(std::string_view attr) const {
  if (!attrs.contains(attr)) return {};
  return attribute_of<std::vector<double>>(*this, attr, "a list of numbers");
}

Shape OpCase::wholes(std::string_view attr) const {
  const std::vector<double> given = numbers(attr);
  Shape values(given.size());
  std::ranges::transform(given, values.begin(), as_whole);
  return values;
}

std::size_t OpCase::axis(std::int64_t axis) const {
  const std::int64_t rank = std::ssize(src().shape);
  if (axis < -rank || axis >= rank) {
    throw InputError(fmt::format("src, of shape {}, has no axis {}", text_of(src().shape), axis));
  }
  return axis < 0 ? axis + rank : axis;
}

std::string case_text(const OpCase& opcase) {
  json::object keys;
  keys["opcase"] = 1;
  keys["name"] = opcase.name;
  keys["op"] = opcase.op;
  keys["attrs"] = attributes_json(opcase.attrs);
  json::object& inputs = keys["inputs"].emplace_object();
  for (const auto& [name, tensor] : opcase.inputs) inputs[name] = tensor_json(tensor);
  if (json::array post_ops = post_ops_json(opcase, inputs); !post_ops.empty()) keys["post_ops"] = std::move(post_ops);
  json::object& output = keys["output"].emplace_object() = tensor_json(opcase.output);
  output.erase("shape");
  if (opcase.seed) keys["seed"] = *opcase.seed;
  if (opcase.tolerance) keys["tolerance"] = {{"atol", opcase.tolerance->atol}, {"rtol", opcase.tolerance->rtol}};
  if (opcase.expected) keys["expected"] = tensor_json(*opcase.expected);
  if (opcase.actual) keys["actual"] = tensor_json(*opcase.actual);
  if (opcase.threads != 1) keys["threads"] = opcase.threads;
  if (opcase.in_place) keys["in_place"] = true;
  if (!opcase.framework.empty()) keys["framework"] = opcase.framework;
  if (!opcase.notes.empty()) keys["notes"] = json::encode(opcase.notes);
  if (opcase.assertion) keys["assertion"] = {{"id", opcase.assertion->id}, {"of", opcase.assertion->of}};
  return json::print(keys);
}

}  // namespace opflake::spec
