#pragma once

#include <filesystem>
#include <stop_token>

#include "server/system/descriptor.hpp"

namespace opflake::checkout {

/// Locks a folder against other threads and processes, making it if need be. The lock ends with the descriptor, or
/// with the process. Empty if another holds it.
Descriptor try_lock(const std::filesystem::path& folder);

/// Waits for the lock. Throws Unavailable if stopped.
Descriptor lock(const std::filesystem::path& folder, const std::stop_token& stop);

}  // namespace opflake::checkout
