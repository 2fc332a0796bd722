#pragma once

#include <cstdlib>
#include <filesystem>

namespace opflake {

/// A folder of the user's for what can be made again. Empty where there is no home.
inline std::filesystem::path cache_folder(const std::filesystem::path& name) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (cache && *cache) return std::filesystem::path(cache) / "opflake" / name;
  return home && *home ? std::filesystem::path(home) / ".cache/opflake" / name : "";
}

}  // namespace opflake
