#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "server/runner/settings.hpp"
#include "storage/model/bisection.hpp"

/// The jobs that run a project's own code. Requests and results are JSON. A job blocks. It throws Unavailable if `stop`
/// ends it early, so that it can be run again, and InputError if it may not or cannot be run on this host.
namespace opflake::runner {

/// Says what the runner would run, once its sandbox has started and its repository has answered.
std::string try_out(const Runner& runner, const RunnerHost& site);

/// Asks for one test, by its dotted name, that failed at `commit` (empty if unknown).
std::string rerun_request(std::string_view test, std::string_view commit);

/// Gives a rerun::JobResult. A failed build, a test that is not listed or a limit is told in it, not thrown.
std::string run_rerun(const Runner& runner, const RunnerHost& site, std::string_view request,
                      const std::stop_token& stop);

/// Asks for one step of a bisection or, without a step, for its search space.
std::string bisect_request(std::string_view good, std::string_view bad, const std::optional<bisect::BisectStep>& step);

/// Gives a bisect::BisectStepResult or a bisect::SearchSpace.
std::string run_bisect(const Runner& runner, const RunnerHost& site, std::string_view request,
                       const std::stop_token& stop);

}  // namespace opflake::runner
