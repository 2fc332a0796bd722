#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace opflake::step {

/// The files at or below these places that were written since `start` and look like test reports. Hidden folders and
/// installed packages are passed over.
std::vector<std::filesystem::path> reports_written(std::span<const std::filesystem::path> places,
                                                   std::filesystem::file_time_type start);

/// The reports that a command's words may name, as in "--output=xml:/tmp/a.xml".
std::vector<std::filesystem::path> places_named_in(std::span<const std::string> command);

}  // namespace opflake::step
