#pragma once

#include <string_view>

namespace opflake::replay {

/// Whether the JSON of a ReplayRequest asks for more than a few seconds of work.
bool is_long(std::string_view request);

}  // namespace opflake::replay
