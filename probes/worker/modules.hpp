#pragma once

#include "probes/ops/math/math.hpp"
#include "storage/model/machine.hpp"

namespace opflake::worker {

/// Loads the module for a level that the host has. The levels above avx512 add nothing that Eigen uses, and share
/// its module.
const ops::Level& level_module(Isa isa);

/// For work that is the same at every level: inputs, references and comparisons.
const ops::Level& best_module();

}  // namespace opflake::worker
