#pragma once

#include <string>
#include <string_view>

#include "storage/model/machine.hpp"

/// ISA levels as people say them.
namespace opflake {

constexpr std::string_view title_of(Isa level) {
  constexpr auto kTitles = name_list("SSE4.1", "AVX", "AVX2", "AVX-512", "AVX-512 VNNI", "AVX-512 BF16", "AMX");
  static_assert(kTitles.size() == all_of<Isa>().size());
  return kTitles[static_cast<std::size_t>(level)];
}

/// For the highest, a value that equals no level.
constexpr Isa level_above(Isa level) { return static_cast<Isa>(static_cast<int>(level) + 1); }

/// "at AVX2", "from AVX to AVX-512", "from AVX-512 up". It is "below AVX-512" only if that level was `tried_above`.
inline std::string level_range(Isa low, Isa high, bool tried_above = false) {
  const bool from_lowest = low == all_of<Isa>().front();
  const bool to_highest = high == all_of<Isa>().back();
  const std::string first(title_of(low));
  if (low == high) return "at " + first;
  if (to_highest) return from_lowest ? "at every level" : "from " + first + " up";
  if (from_lowest && tried_above) return "below " + std::string(title_of(level_above(high)));
  return (high == level_above(low) ? "at " + first + " and " : "from " + first + " to ") + std::string(title_of(high));
}

}  // namespace opflake
