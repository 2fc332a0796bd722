#pragma once

#include "server/rerun/runner_syntax.hpp"

namespace opflake::rerun {

/// A process's end, as a trial.
Trial trial_of_exit(const Captured& ran);

/// Runs the launch, and gives `take` each test's result as soon as the output shows it. A test that the process dies
/// in, or that takes longer than the suite's timeout, gets that as its result. Returns an end that no test accounts
/// for, or else a pass.
Trial follow(Launch launch, const RunnerSyntax& syntax, const Suite& suite,
             const std::function<void(const std::string& test, Trial)>& take);

}  // namespace opflake::rerun
