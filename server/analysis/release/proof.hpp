#pragma once

#include "server/analysis/release/gate.hpp"

namespace opflake::analysis {

/// Adds to the gate whatever the commit has not shown: runs that are not complete, and jobs and tests that are missing.
void demand_proof(const Outcomes& commit, const GateRules& rules, Gate& gate);

}  // namespace opflake::analysis
