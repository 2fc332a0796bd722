#pragma once

#include <filesystem>

#include "storage/model/margins.hpp"

namespace opflake::step {

/// What the pytest plugin has written to the file, if anything.
Margins margins_in(const std::filesystem::path& file);

}  // namespace opflake::step
