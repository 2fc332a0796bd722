#pragma once

#include <string>
#include <string_view>

#include "storage/json/codec.hpp"
#include "storage/model/time.hpp"

namespace opflake {

/// RFC 3339. A date alone is its midnight, UTC. Throws InputError.
Time parse_time(std::string_view text);
std::string format_time(Time time);

template <>
json::value json::encode<Time>(const Time& source);
template <>
Time json::decode<Time>(const json::value& json);

}  // namespace opflake
