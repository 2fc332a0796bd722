#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/spec/case.hpp"

/// Cases made from another, to explain a wrong result.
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

/// The ops that this one is often mistaken for, each with a phrase that names it.
std::vector<std::pair<std::string, OpCase>> neighbours_of(const OpCase& opcase);

}  // namespace opflake::spec
