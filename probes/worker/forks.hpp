#pragma once

#include <optional>

#include "storage/model/machine.hpp"

namespace opflake::worker {

/// Forks and ends workers on the pool's orders. In a new worker it returns the level, with the worker's own channel in
/// the place of the probe's. In the probe it returns nothing, once the pool has gone and every worker has ended.
std::optional<Isa> fork_workers();

}  // namespace opflake::worker
