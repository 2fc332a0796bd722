#pragma once

#include <string>

#include "server/ci/client/variables.hpp"

namespace opflake::ci {

/// read_ci on this process. Git stands in for a commit or branch that neither CI nor the caller names;
/// "HEAD" names none.
Surroundings find_surroundings(const std::string& commit);

/// This machine's cpu, vendor and isa, with any cap or oneDNN switch in the environment.
Facts this_machine();

}  // namespace opflake::ci
