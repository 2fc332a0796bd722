#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "probes/spec/op_table.hpp"
#include "probes/spec/shape.hpp"
#include "storage/model/replay.hpp"

namespace opflake::spec {

constexpr std::int64_t kMostElements = std::int64_t{1} << 26;  // of inputs, output and scratch space together
constexpr double kMostWork = 0x1p36;                           // multiply-adds in one trial
constexpr std::size_t kMostAxes = 8;
constexpr int kMostThreads = 256;
constexpr int kMostTrials = 1'000'000;
/// A case is written with longer tensors as `npy`: nobody reads such a list, and it takes ten times as long to parse.
constexpr std::size_t kLongestList = 4096;

enum class Fill { uniform, normal, data };

struct Tensor {
  Dtype dtype = Dtype::f32;
  Shape shape;
  Fill fill = Fill::data;
  std::vector<double> numbers;  // the elements, row-major, or the distribution's two parameters
  std::string layout;           // a oneDNN format tag, such as "acdb"

  /// Whether the values depend on the seed.
  bool random() const;
};

/// One number is a list of one.
using Attribute = std::variant<std::vector<double>, std::string>;

using Attributes = std::map<std::string, Attribute, std::less<>>;

/// An element-wise or binary op that is fused after the case's own, or `sum`, which adds to what the output held.
struct PostOp {
  std::string op;
  Attributes attrs;
  std::string operand;  // the case's input that is its second one; empty for an element-wise op
};

/// A checked op case, under canonical names and with the attributes' defaults filled in.
struct OpCase {
  std::string name;
  std::string op;
  std::string_view forward_op;  // the op without "_backward"
  OpFamily family = OpFamily::unary;
  Attributes attrs;
  std::map<std::string, Tensor, std::less<>> inputs;
  std::vector<PostOp> post_ops;
  Tensor output;  // its type, shape and layout
  std::optional<std::uint64_t> seed;
  std::optional<Tolerance> tolerance;
  std::optional<Tensor> expected;
  std::optional<Tensor> actual;
  int threads = 1;
  bool in_place = false;
  std::string framework;
  std::vector<std::string> notes;
  std::optional<FailedAssertion> assertion;
  double work = 0;  // of one trial, in multiply-adds or their equal
  // Widens the envelope for kernels that keep partial results in the inputs' type, or round a nearest sample's
  // coordinate. No case's JSON can set it.
  bool narrow_steps = false;

  bool has(std::string_view input) const { return inputs.contains(input); }
  const Tensor& input(std::string_view input) const;
  const Tensor& src() const { return input("src"); }
  bool backward() const { return op != forward_op; }
  bool random() const;
  /// Whether a tensor, such as "weights" or "dst", has a scale or a zero point.
  bool quantised(const std::string& tensor) const { return has(tensor + "_scale") || has(tensor + "_zero_point"); }
  /// The input that the output overwrites, in place.
  std::string overwritten() const { return backward() ? "diff_dst" : "src"; }
  bool can_run_in_place() const;

  /// These throw InputError where the attribute is absent or of another kind.
  double number(std::string_view attr) const;
  std::int64_t whole(std::string_view attr) const;
  const std::string& text(std::string_view attr) const;
  /// Empty where the attribute is absent.
  std::vector<double> numbers(std::string_view attr) const;
  Shape wholes(std::string_view attr) const;
  /// An axis of `src`, counted from the front.
  std::size_t axis(std::int64_t axis) const;
};

/// Throws InputError naming the cause, or LimitError before anything of the case's size is allocated.
OpCase parse_case(std::string_view json);

/// The cases in a JSON list of them; for any other text, the text itself.
std::vector<std::string> listed_cases(std::string_view json);

/// JSON that parse_case reads back.
std::string case_text(const OpCase& opcase);

/// A case that was put together in code, checked and completed as if it had been read.
inline OpCase checked_case(const OpCase& draft) { return parse_case(case_text(draft)); }

}  // namespace opflake::spec
