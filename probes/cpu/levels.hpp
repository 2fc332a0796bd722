#pragma once

#include <vector>

#include "storage/model/machine.hpp"

namespace opflake::cpu {

/// The ISA levels that this CPU and kernel can run, lowest first.
std::vector<Isa> host_levels();

}  // namespace opflake::cpu
