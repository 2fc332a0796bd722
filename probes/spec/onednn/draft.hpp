#pragma once

#include <fmt/format.h>

#include "probes/spec/onednn/problem.hpp"
#include "probes/spec/surrogate.hpp"
#include "probes/spec/tensor.hpp"
#include "probes/spec/words.hpp"

namespace opflake::spec::onednn {

/// The forward case of a problem, as it is put together.
struct Draft {
  Problem& problem;
  std::string& op;
  OpCase opcase = {};

  const Format& format(const std::string& role) const {
    return problem.formats.contains(role)
               ? problem.formats.at(role)
               : problem.formats[role == "src" && problem.formats.contains("dst") ? "dst" : "src"];
  }
  double option(const std::string& key, double usual) const {
    return problem.options.contains(key) ? number_in(problem.options.at(key)) : usual;
  }
  /// Folded, and without the primitive's name.
  std::string algorithm(std::string_view usual) const {
    std::string name = folded(problem.options.contains("alg") ? problem.options.at("alg") : usual);
    if (name != problem.primitive && name.starts_with(problem.primitive)) name.erase(0, problem.primitive.size());
    return name;
  }
  std::string layout(const std::string& role, std::size_t rank) {
    const std::string& tag = problem.formats.contains(role) ? problem.formats.at(role).tag : "";
    std::string plain = plain_letters(tag, rank);
    if (plain.empty() && !tag.empty() && tag != "any")
      problem.notes.push_back(fmt::format("The layout {} of {} is not honoured.", tag, role));
    return plain;
  }
  Tensor& add(const std::string& input, const std::string& role, const Shape& shape) {
    Tensor& tensor = opcase.inputs[input] =
        made_up_input(op, input, role.empty() ? Dtype::f32 : read_dtype(format(role).dtype), shape);
    if (role != "wei" && role != "bia") tensor.layout = layout(role, shape.size());
    return tensor;
  }
  void set(const char* attr, double number) { opcase.attrs[attr] = std::vector{number}; }
  void append(const char* attr, double number) { std::get<0>(opcase.attrs[attr]).push_back(number); }
  Shape shape() const {
    const std::string& text = problem.descriptor;
    return text.starts_with("mb") || text.starts_with("ic") ? Descriptor(text).source_shape()
                                                            : read_dimensions(cut(text, ':').first);
  }
  Shape second_shape() const { return read_dimensions(cut(cut(problem.descriptor, ':').second, ':').first); }
  [[noreturn]] void refuse_algorithm() const {
    throw InputError(fmt::format("{} has no op for the algorithm \"{:.40}\"", problem.primitive, algorithm("")));
  }
};

/// Each sets the op, its attributes and its inputs.
void draft_convolution(Draft& draft);
void draft_pooling(Draft& draft);
void draft_matmul(Draft& draft);
void draft_inner_product(Draft& draft);

}  // namespace opflake::spec::onednn
