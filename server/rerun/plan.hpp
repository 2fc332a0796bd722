#pragma once

#include <span>

#include "server/analysis/rerun/trials.hpp"
#include "server/rerun/driver.hpp"

namespace opflake::rerun {

struct Effort {
  int trials = 64;      // the most seeds or repeats; a 20% flake escapes 64 less than once in a million
  double seconds = 20;  // that one experiment on one test may take, which a slow test pays for with fewer trials
};

/// What a stage may look at to choose a test's next trials.
struct Subject {
  TestRuns& runs;
  std::span<const Cpu> cpus;
  Effort effort;
};

/// A stage is asked again until it orders nothing, so each stops as soon as it has seen enough.
struct Stage {
  std::string_view name;
  std::vector<Order> (*next)(const Subject&);
  bool alone = false;  // a race shows only while its threads have the cores to themselves
};

std::span<const Stage> stages();

}  // namespace opflake::rerun
