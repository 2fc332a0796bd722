#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probes/spec/case.hpp"
#include "probes/spec/onednn_line.hpp"

namespace opflake::spec::onednn {

enum class Direction { forward, backward_data, backward_weights };

struct MemoryFormat {
  std::string dtype = "f32";
  std::string tag;
};

/// What a verbose line and a benchdnn line both say, in the verbose line's words.
struct Problem {
  std::string primitive;
  Direction direction = Direction::forward;
  std::map<std::string, MemoryFormat> formats;  // by "src", "src1", "wei", "bia" and "dst"
  std::map<std::string, std::string> options;   // such as "alg", "alpha", "axis" and "flags"
  std::string descriptor;
  std::map<std::string, std::string> scales;       // "POLICY:VALUE" by the same roles, and "out" for an output scale
  std::map<std::string, std::string> zero_points;  // likewise
  std::vector<std::string> post_ops;               // such as "eltwise_relu:0.1"
  std::vector<std::string> notes;
  bool in_place = false;
};

/// Nothing for a line of another kind.
std::optional<Problem> read_verbose_line(std::string_view line);
std::optional<Problem> read_benchdnn_line(std::string_view line);

/// Takes one word of a line's attributes, such as "attr-post-ops:sum+eltwise_relu".
void read_attributes(std::string_view text, Problem& problem);

ConvertedLine to_case(const Problem& problem);

/// "2x16x7x7"
Shape read_dimensions(std::string_view text);

/// Keys and numbers, such as "mb2_ic16oc16_ih7kh5".
class ProblemDescriptor {
 public:
  /// With `has_name`, the keys end at an "n", after which benchdnn names its problem.
  explicit ProblemDescriptor(std::string_view text, bool has_name = true);

  std::optional<double> find(const std::string& key) const;
  /// Throws InputError where there is neither the key nor a default.
  std::int64_t size(const std::string& key, std::optional<std::int64_t> usual = std::nullopt) const;
  /// Those of "dhw" that the problem has.
  const std::string& axes() const { return axes_; }
  /// Batch, channels and the spatial sizes.
  Shape source_shape() const;

 private:
  std::map<std::string, double> numbers_;
  std::string axes_;
};

/// A format tag in the letters a, b, c and so on, from any of its spellings; empty if it is not one of `rank` axes.
std::string plain_letters(std::string_view tag, std::size_t rank);

}  // namespace opflake::spec::onednn
