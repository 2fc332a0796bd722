#pragma once

#include <string>
#include <string_view>

namespace opflake {

constexpr std::string_view kMask = "[masked]";

/// With whatever has the shape of a secret replaced by kMask: tokens of opflake and of the common providers, private
/// keys, passwords in URLs, Authorization headers, and the values of variables that are named as secrets.
/// JSON stays JSON, and base64 stays as it is.
std::string masked(std::string text);

bool holds_secret(std::string_view text);

}  // namespace opflake
