#pragma once

#include <optional>
#include <span>
#include <string>

#include "server/ci/client/variables.hpp"
#include "storage/model/time.hpp"

namespace opflake::ci {

/// read_ci on this process. Git stands in for a commit or branch that neither CI nor the caller names;
/// "HEAD" names none.
CiEnvironment find_environment(const std::string& commit);

/// The commit's parents and ancestors, as far as the checkout knows them.
Facts ancestry_of(const std::string& commit);

/// The full hash of what git knows by this name, or empty.
std::string commit_named(const std::string& name);

std::optional<Time> commit_time(const std::string& commit);

/// This machine's cpu, vendor and isa, with any cap or oneDNN switch in the environment or among the command's words.
Facts this_machine(std::span<const std::string> command = {});

}  // namespace opflake::ci
