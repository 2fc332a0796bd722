#pragma once

#include <functional>

#include "probes/cpu/method.hpp"
#include "server/rerun/driver.hpp"
#include "server/rerun/plan.hpp"
#include "storage/model/report.hpp"

namespace opflake::rerun {

/// The matrix's rows: the named profiles, or else the host and one for each older level. The first can be run.
/// Call before starting threads. Throws InputError.
std::vector<Cpu> choose_cpus(const std::vector<std::string>& profiles, std::optional<cpu::Method> method);

struct Request {
  Suite suite;
  RunnerKind kind = RunnerKind::command;
  std::string only;  // a test's name; empty for all
  Effort effort;
  int jobs = 1;
  std::function<void(std::string_view stage, std::size_t tests, std::size_t trials)> progress;
};

struct Results {
  Counts counts;
  std::vector<Finding> findings;
};

/// Throws InputError if the command has no tests, or not the one asked for.
Results rerun_tests(const Request& request);

/// Runs each test once. The findings' reproducers come here.
std::vector<TestRuns> run_once(const Request& request, const Setting& setting);

}  // namespace opflake::rerun
