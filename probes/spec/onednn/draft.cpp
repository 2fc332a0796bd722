#include "probes/spec/onednn/draft.hpp"

#include <fmt/format.h>

#include "probes/spec/surrogate.hpp"
#include "probes/spec/tensor.hpp"
#include "probes/spec/words.hpp"

namespace opflake::spec::onednn {

Dtype Draft::dtype(const std::string& role) const {
  for (const std::string& described : {role, std::string("src"), std::string("dst")}) {
    if (problem.formats.contains(described)) return read_dtype(problem.formats.at(described).dtype);
  }
  return Dtype::f32;
}

std::string Draft::layout(const std::string& role, std::size_t rank) {
  const std::string tag = problem.formats.contains(role) ? problem.formats.at(role).tag : "";
  if (tag.empty() || tag == "any") return {};
  std::string plain = plain_letters(tag, rank);
  if (plain.empty()) note(fmt::format("The layout {} of {} is not honoured.", tag, role));
  return plain;
}

double Draft::option(const std::string& key, double usual) const {
  return problem.options.contains(key) ? number_in(problem.options.at(key)) : usual;
}

std::string Draft::algorithm(std::string_view usual) const {
  std::string name = folded(problem.options.contains("alg") ? problem.options.at("alg") : usual);
  if (name != problem.primitive && name.starts_with(problem.primitive)) name.erase(0, problem.primitive.size());
  return name;
}

Shape Draft::shape() const {
  const std::string& text = problem.descriptor;
  if (text.starts_with("mb") || text.starts_with("ic") || text.starts_with('g'))
    return ProblemDescriptor(text).source_shape();
  return read_dimensions(cut(text, ':').first);
}

Shape Draft::second_shape() const { return read_dimensions(cut(cut(problem.descriptor, ':').second, ':').first); }

Shape Draft::masked(Shape shape, std::string_view policy) const {
  constexpr std::string_view kListed = "per_dim_";
  const std::optional<std::int64_t> mask = is_common(policy) ? 0 : whole_number(policy);
  if (!mask && policy != "per_oc" && policy != "per_tensor" && !policy.starts_with(kListed))
    throw InputError(fmt::format("there is no policy \"{:.20}\"", policy));
  const std::size_t channels = opcase.op == "matmul" ? shape.size() - 1 : 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const bool kept = mask ? *mask >> axis & 1
                      : policy == "per_oc"
                          ? axis == channels
                          : policy == "per_tensor" || policy.find('0' + axis) != std::string_view::npos;
    if (!kept) shape[axis] = 1;
  }
  return shape;
}

Tensor& Draft::add_plain(const std::string& input, const std::string& role, const Shape& shape) {
  return opcase.inputs[input] = made_up_input(opcase.op, input, dtype(role), shape);
}

void Draft::add(const std::string& input, const std::string& role, const Shape& shape) {
  add_plain(input, role, shape).layout = layout(role, shape.size());
}

void Draft::add_bias(const Shape& shape) {
  if (problem.formats.contains("bia")) add_plain("bias", "bia", shape);
}

void Draft::set(const char* attr, double number) { opcase.attrs[attr] = std::vector{number}; }

void Draft::append(const char* attr, double number) {
  std::get<std::vector<double>>(opcase.attrs[attr]).push_back(number);
}

void Draft::refuse_algorithm() const {
  throw InputError(fmt::format("{} has no op for the algorithm \"{:.40}\"", problem.primitive, algorithm("")));
}

}  // namespace opflake::spec::onednn
