#pragma once

#include <span>

#include "server/analysis/rerun/trials.hpp"
#include "server/rerun/driver.hpp"

namespace opflake::rerun {

struct TrialLimits {
  int trials = 64;      // the most seeds or repeats; a 20% flake escapes 64 less than once in a million
  double seconds = 20;  // that one experiment on one test may take, which a slow test pays for with fewer trials
};

/// What a stage may look at to choose a test's next trials.
struct PlanInput {
  TestRuns& runs;
  std::span<const Cpu> cpus;
  TrialLimits effort;
  bool failed_elsewhere = false;  // among the other tests of its suite
};

/// The test's next trials; none when it has had enough. `stage` starts at 0, and keeps its place in the plan. Each
/// stage is asked again until it orders nothing, so each stops as soon as it has seen enough.
std::vector<TrialOrder> next_orders(const PlanInput& subject, std::size_t& stage);

}  // namespace opflake::rerun
