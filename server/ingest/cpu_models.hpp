#pragma once

#include <string_view>

#include "storage/model/machine.hpp"

namespace opflake::ingest {

/// The vendor and ISA level that a CPU's model name implies, where it is known.
Machine machine_from_model(std::string_view model);

/// The same for an Arm core, which /proc/cpuinfo names by two numbers, such as "0x41" and "0xd40".
Machine machine_from_arm_part(std::string_view implementer, std::string_view part);

}  // namespace opflake::ingest
