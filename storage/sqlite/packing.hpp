#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace opflake::store {

std::string compress(std::string_view bytes);
std::string decompress(std::string_view packed);

/// 16 bytes that stand for the content. Fast, and not for secrets.
std::string fingerprint(std::string_view bytes);
std::int64_t short_fingerprint(std::string_view bytes);

}  // namespace opflake::store
