#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opflake::spec {

/// Ops that share their shape rule and their implementation.
enum class Family {
  matmul,
  conv,
  conv_transpose,
  pool,
  softmax,
  layer_norm,
  batch_norm,
  lrn,
  unary,
  binary,
  reduce,
  transpose,
  quantize,
  scatter_add
};

/// Lists are separated by spaces.
struct OpRow {
  std::string_view name;
  Family family;
  std::string_view attrs = {};      // NAME, or NAME=DEFAULT
  std::string_view inputs = "src";  // NAME, or NAME? where it is optional
  std::string_view aliases = {};    // NAME, or NAME:ATTRIBUTE=VALUE
};

/// An op as a case spells it.
struct NamedOp {
  const OpRow* row = nullptr;
  bool backward = false;  // it takes `diff_dst` too, and gives the gradient of the input that `wrt` names
  std::string implied;    // attributes that the spelling implies, as in OpRow::attrs

  std::string name() const;
};

std::optional<NamedOp> find_op(std::string_view spelling);

/// The canonical names of all ops.
std::vector<std::string> op_names();

/// The canonical name for any accepted spelling, such as "Conv2d", "avg_pool" or "gelu_grad".
std::optional<std::string> canonical_op(std::string_view name);

}  // namespace opflake::spec
