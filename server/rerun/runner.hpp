#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace opflake::rerun {

/// How a project's tests are run. It comes from the operator's configuration, never from an upload.
struct Runner {
  std::string folder;                // the checkout; the command runs here
  std::vector<std::string> command;  // runs the whole suite with pytest, a GoogleTest program or ctest
  std::string kind;                  // "pytest", "gtest", "ctest" or "command"; empty: as the command shows
  int time_limit_seconds = 600;      // for one job
  std::int64_t memory_limit_mb = 8192;
  std::int64_t output_limit_kb = 1024;   // kept of each trial's output
  std::vector<std::string> profiles;     // empty: every level that the host has
  std::vector<std::string> environment;  // NAME=VALUE; little else of the daemon's environment is passed on
};

/// Throws InputError, naming the setting, if jobs could not be run with it.
void check_runner(const Runner& runner);

/// The JSON that asks for one test, by its dotted name, that failed at `commit` (empty if unknown).
std::string job_request(std::string_view test, std::string_view commit);

/// Reruns the request's test if the runner lists it, and returns the JSON of the result, with the commit that was
/// really checked out. A test that is not listed, a broken command or a limit is told in the result, not thrown.
/// Blocks; throws Unavailable if `stop` ends it early, so that the job can be run again.
std::string run_job(const Runner& runner, std::string_view request_json, const std::stop_token& stop);

}  // namespace opflake::rerun
