#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/spec/case.hpp"

/// Smaller cases made from one that gives a wrong result.
namespace opflake::spec {

/// Shortens some axes of one size, keeping their start or their end.
struct Cut {
  std::vector<std::pair<std::string, std::size_t>> axes;  // of inputs
  std::int64_t size = 0;
  bool keep_end = false;
};

/// The cuts to try, the deepest first.
std::vector<Cut> cuts_of(const OpCase& opcase);

/// Nothing where the shapes no longer agree. `actual` and `expected` are cut to the new output.
std::optional<OpCase> apply_cut(const OpCase& opcase, const Cut& cut);

}  // namespace opflake::spec
