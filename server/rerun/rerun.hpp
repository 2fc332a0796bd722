#pragma once

#include "probes/cpu/method.hpp"
#include "server/rerun/request.hpp"
#include "storage/model/report.hpp"

namespace opflake::rerun {

/// The matrix's rows: the named profiles, or else the host and one for each older level. The first can be run.
/// Call before starting threads. Throws InputError.
std::vector<Cpu> choose_cpus(const std::vector<std::string>& profiles, std::optional<cpu::Method> method);

struct RerunResults {
  Counts counts;
  std::vector<Finding> findings;        // in the order of the listing
  std::vector<std::string> unfinished;  // tests whose experiments were stopped, or never begun
};

/// Throws InputError if the command has no tests, or not the one asked for.
RerunResults rerun_tests(const RerunRequest& request, ProgressListener& listener);

/// Runs each test once, alone or after the named ones. The findings' reproducers come here.
std::vector<TestRuns> run_once(const RerunRequest& request, const Setting& setting,
                               const std::vector<std::string>& after = {});

}  // namespace opflake::rerun
