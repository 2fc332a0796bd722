#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace opflake {

std::string to_base64(std::string_view bytes);

/// Spaces and line breaks are passed over, and padding may be left out. Nothing if it is not base64.
std::optional<std::string> from_base64(std::string text);

}  // namespace opflake
