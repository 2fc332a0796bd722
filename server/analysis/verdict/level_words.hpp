#pragma once

#include <string>

#include "storage/model/levels.hpp"

namespace opflake::analysis {

/// "at AVX2", "from AVX to AVX-512", "from AVX-512 up". It is "below AVX-512" only if that level was `tried_above`.
inline std::string level_range(Isa low, Isa high, bool tried_above = false) {
  const bool from_lowest = !about(low).parent;
  const std::optional<Isa> above = level_above(high);
  const std::string first(title_of(low));
  if (low == high) return "at " + first;
  if (!above) return from_lowest ? "at every level" : "from " + first + " up";
  if (from_lowest && tried_above) return "below " + std::string(title_of(*above));
  return (high == level_above(low) ? "at " + first + " and " : "from " + first + " to ") + std::string(title_of(high));
}

}  // namespace opflake::analysis
