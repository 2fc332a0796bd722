#pragma once

#include <span>

#include "server/analysis/rerun/trials.hpp"

namespace opflake::rerun {

/// One for each CPU, and for each backend where the framework has oneDNN.
std::vector<Cell> cells_of(const TestRuns& runs, std::span<const Cpu> cpus);

std::vector<Experiment> experiments_of(const TestRuns& runs);

}  // namespace opflake::rerun
