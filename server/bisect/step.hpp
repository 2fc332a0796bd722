#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/rerun/suite.hpp"
#include "storage/model/bisection.hpp"

namespace opflake::bisect {

/// The named profiles that this host can run as. With none named: its own, and one for each older level.
std::vector<std::string> usable_cpus(std::vector<std::string> profiles);

/// Makes a step's runs in the current folder, which holds its commit, built. The suite has a row for each of its CPUs.
BisectStepResult run_step(const BisectStep& step, const rerun::Suite& suite, std::optional<rerun::RunnerKind> kind);

}  // namespace opflake::bisect
