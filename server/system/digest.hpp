#pragma once

#include <string>
#include <string_view>

namespace opflake {

/// 32 bytes.
std::string sha256(std::string_view bytes);

/// In lower case.
std::string hex_of(std::string_view bytes);

}  // namespace opflake
