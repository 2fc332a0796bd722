#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/analysis/bisect/step_log.hpp"

namespace opflake::bisect {

/// The test that fails at the bad commit, and where.
struct Symptom {
  LoggedRun first;
  bool follows_seed = false;  // other seeds passed, and this one fails every time
  std::vector<std::string> other_tests;
};

/// Runs the bad commit under other CPUs, backends, threads and seeds, the likeliest first, until a test fails.
std::optional<Symptom> survey(StepLog& step_log, const std::vector<std::string>& cpus);

/// Runs in the cell, on `count` seeds from `first`. Where the cell has a hash seed, that varies too.
std::vector<Conditions> on_seeds(const Conditions& cell, int first, int count);

/// Whether only the seeds differ.
bool in_same_cell(const Conditions& left, const Conditions& right);

}  // namespace opflake::bisect
