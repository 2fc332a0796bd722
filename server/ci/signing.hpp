#pragma once

#include <string>
#include <string_view>

#include "storage/model/time.hpp"

namespace opflake::ci {

std::string hmac_sha256(std::string_view key, std::string_view message);
/// Takes a time that says nothing of where they differ. An empty secret matches nothing.
bool matches_secret(std::string_view given, std::string_view secret);

/// Whether a signed time, in seconds since 1970, is within five minutes of now.
bool is_fresh(std::string_view timestamp, Time now);

}  // namespace opflake::ci
