#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/evidence.hpp"

/// Every op that opflake knows, under every name that cases and logs give it.
namespace opflake::spec {

/// Ops that share their shape rule and their implementation.
enum class OpFamily {
  none,  // logs name it, but no case can
  matmul,
  conv,
  conv_transpose,
  attention,
  pool,
  softmax,
  layer_norm,
  batch_norm,
  group_norm,
  lrn,
  unary,
  binary,
  reduce,
  cumsum,
  distance,
  resize,
  transpose,
  quantize,
  scatter_add,
  embedding_bag
};

constexpr bool is_norm(OpFamily family) { return family >= OpFamily::layer_norm && family <= OpFamily::group_norm; }
constexpr bool has_weights(OpFamily family) { return family >= OpFamily::matmul && family <= OpFamily::conv_transpose; }

/// How an op's rounding error grows, for the rules that have only a log.
struct Growth {
  OpKind kind = OpKind::unknown;
  bool cancels = true;  // a small output can come from large terms, and so carry their error
};

/// Lists are separated by spaces.
struct OpRow {
  std::string_view name;
  OpFamily family;
  Growth growth;
  std::string_view aliases = {};    // NAME, or NAME:ATTRIBUTE=VALUE; ~NAME for an op that only rounds as this one does
  std::string_view attrs = {};      // NAME, or NAME=DEFAULT
  std::string_view inputs = "src";  // NAME, or NAME? where it is optional
};

/// An op as a case spells it.
struct NamedOp {
  const OpRow* row = nullptr;
  bool backward = false;  // it takes `diff_dst` too, and gives the gradient of the input that `wrt` names
  std::string implied;    // attributes that the spelling implies, as in OpRow::attrs

  std::string name() const;
};

std::optional<NamedOp> find_op(std::string_view spelling);

/// The canonical names of all ops that a case can have.
std::vector<std::string> op_names();

/// The canonical name for any accepted spelling, such as "Conv2d", "avg_pool" or "gelu_grad".
std::optional<std::string> canonical_op(std::string_view name);

/// An op as a test's name spells it.
struct LoggedOp {
  const OpRow* row = nullptr;  // of two in one name, the earlier row has the larger rounding error
  bool ordinary_word = false;  // such as "add" or "log", which a name may hold for other reasons
};

/// `word` is in lower case, without punctuation: "layernorm", "conv2d". The row is null for any other word.
LoggedOp op_in_logs(std::string_view word);

}  // namespace opflake::spec
