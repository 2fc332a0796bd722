#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>

#include "server/system/process.hpp"

namespace opflake::runner {

struct ProcessLimits {
  int seconds = 0;
  std::int64_t memory_mb = INT32_MAX;  // of all its processes together
};

/// Runs a command to its end. Past a limit it is killed, and its standard error says only which. Throws Unavailable if
/// stopped. Nothing is left running.
Captured supervise(Launch launch, const ProcessLimits& limits, const std::stop_token& stop);

}  // namespace opflake::runner
