#pragma once

#include <span>
#include <string>
#include <string_view>

namespace opflake::ingest {

/// The shape of what some tool has put before most of these lines, or nothing. In a shape, 9 is any number with its
/// padding.
std::string common_prefix(std::span<const std::string> lines);

/// Removes a prefix of that shape and the blank after it. It may leave the line part-way when it fails.
bool skip_shape(std::string_view& line, std::string_view shape);

}  // namespace opflake::ingest
