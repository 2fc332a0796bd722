#pragma once

#include "probes/ops/math/math.hpp"
#include "storage/model/machine.hpp"

namespace opflake::worker {

/// Loads the kernel module of a level that the host has.
const ops::Level& level_module(Isa isa);

/// For work that is the same at every level: inputs, references and comparisons.
const ops::Level& best_module();

}  // namespace opflake::worker
