#pragma once

#include <string>
#include <string_view>

#include "storage/model/evidence.hpp"

namespace opflake::analysis {

/// The command that reruns this test alone. A log seldom names the program, so TEST_PROGRAM may stand for it.
std::string rerun_command(std::string_view test, const Evidence& evidence);

}  // namespace opflake::analysis
