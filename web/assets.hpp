#pragma once

#include <span>
#include <string_view>

namespace opflake::web {

struct Asset {
  std::string_view name;
  std::string_view content_type;
  std::string_view bytes;
};

/// The dashboard's files: "index.html" is served at the root, and each of them at assets/NAME.
std::span<const Asset> assets();

}  // namespace opflake::web
