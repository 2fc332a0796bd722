#pragma once

#include <functional>

#include "server/analysis/rerun/trials.hpp"

/// What changes a test's outcome, from trials that differ in one thing alone.
namespace opflake::rerun {

enum class Factor { repeat, seed, process, threads };

struct WhatVaries {
  bool outcome = false;
  bool bits = false;
  bool failing_bits = false;  // the bits vary where it also fails
  int trials = 0;             // in the group that shows the most
  int failures = 0;
};

using TrialFilter = std::function<bool(const Trial&)>;

/// Counts only trials that had a process to themselves.
WhatVaries variation_by(Factor factor, const TestRuns& runs, const TrialFilter& wanted = {});

/// How the runs that shared one process went.
struct RunsInOneProcess {
  int outcome_changes = 0;
  bool bits = false;
};
RunsInOneProcess burst_of(const TestRuns& runs);

/// Whether the test draws from a generator that it has not seeded.
bool depends_on_seed(const TestRuns& runs);

/// A cell that fails on inputs with which another passes.
struct CellContrast {
  Setting failing;
  Setting passing;
};

/// Between CPUs with one backend, or between backends on one CPU. Where inputs are drawn, a few seeds that land on
/// different sides of a bound are chance: it takes every paired seed, or several and none the other way.
std::optional<CellContrast> cpu_contrast(const TestRuns& runs);
std::optional<CellContrast> backend_contrast(const TestRuns& runs);

}  // namespace opflake::rerun
