#pragma once

#include <span>

#include "storage/model/trial.hpp"

namespace opflake::rerun {

/// Replaces what a failure's text suggested about the harm with what the plugin measured in CI, if it did.
Finding with_records(Finding own, std::span<const Noise> records);

}  // namespace opflake::rerun
