#pragma once

#include "probes/spec/onednn/problem.hpp"

namespace opflake::spec::onednn {

/// A problem's case, as it is put together. Its notes say what it does not honour.
struct Draft {
  Problem problem;
  OpCase opcase = {};

  /// A tensor that the problem does not describe has the type of `src`, and `src` that of `dst`.
  Dtype dtype(const std::string& role) const;
  /// Empty where the problem leaves it open, or it cannot be honoured.
  std::string layout(const std::string& role, std::size_t rank);
  double option(const std::string& key, double usual) const;
  /// Folded, and without the primitive's name.
  std::string algorithm(std::string_view usual) const;
  /// Of the first tensor in the descriptor, and of the second.
  Shape shape() const;
  Shape second_shape() const;

  /// The shape with 1 for each axis that a mask, or a policy such as "per_oc", leaves out.
  Shape masked(Shape shape, std::string_view policy) const;
  /// The element-wise op for a folded algorithm and its constants. Throws InputError where there is none.
  PostOp function(const std::string& algorithm, double alpha, double beta);

  /// Adds a made-up input in its role's type and the plain layout.
  Tensor& add_plain(const std::string& input, const std::string& role, const Shape& shape);
  /// The same in its role's layout.
  void add(const std::string& input, const std::string& role, const Shape& shape);
  void add_src() { add("src", "src", shape()); }
  void add_bias(const Shape& shape);
  void set(const char* attr, double number);
  void append(const char* attr, double number);
  void note(std::string sentence) { opcase.notes.push_back(std::move(sentence)); }
  [[noreturn]] void refuse_algorithm() const;
};

/// Sets the forward op, its attributes and its inputs. Throws InputError for a problem that has no op.
void draft_primitive(Draft& draft);
void draft_convolution(Draft& draft);
void draft_pooling(Draft& draft);

/// These add to a forward op what the problem fuses with it, and note what they cannot.
void draft_scales(Draft& draft, const Shape& output);
void draft_post_ops(Draft& draft, const Shape& output);

constexpr auto kBinaryAlgorithms = name_list("add", "sub", "mul", "div", "max", "min");

/// Whether a mask or a policy stands for one value.
inline bool is_common(std::string_view policy) {
  return policy == "0" || policy == "common" || policy == "host_scalar";
}

}  // namespace opflake::spec::onednn
