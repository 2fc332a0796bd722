#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace opflake::analysis {

struct Pattern {
  /// "non-finite", "never-written", "constant", "permutation", "saturation", "tail", "bias", "scale" or
  /// "narrower-type".
  std::string name;
  std::string description;  // a sentence, with its numbers
};

/// The shape of the elements that differ by more than `noise`, the absolute error that rounding explains. Elements are
/// paired in order, up to the shorter span. `row` is the length of the last axis; 0 means one row.
std::optional<Pattern> find_pattern(std::span<const double> expected, std::span<const double> actual, double noise,
                                    std::size_t row = 0);

}  // namespace opflake::analysis
