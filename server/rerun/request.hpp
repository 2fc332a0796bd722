#pragma once

#include <functional>

#include "server/rerun/plan.hpp"

namespace opflake::rerun {

/// Hears of the work as it goes on. Its functions are called one at a time.
class ProgressListener {
 public:
  virtual ~ProgressListener() = default;
  virtual void progress(std::string_view /*stage*/, std::size_t /*done*/, std::size_t /*total*/) {}
  virtual void note(const std::string& /*sentence*/) {}
  virtual void found(const Finding& /*finding*/) {}
};

struct RerunRequest {
  Suite suite;
  RunnerKind kind = RunnerKind::command;
  std::string only;  // a test's name; empty for all
  TrialLimits effort;
  std::vector<std::string> caveats;  // evidence for every finding
};

std::unique_ptr<Driver> driver_for(const RerunRequest& request);

/// By index in the listing. Throws InputError if there are none.
std::vector<std::size_t> chosen_tests(Driver& driver, const RerunRequest& request);

/// The command that runs the test once, at that setting, and after those other tests.
std::string reproducer_of(const RerunRequest& request, const std::string& test, const Setting& setting,
                          std::span<const std::string> after = {});

/// "haswell", or "haswell without oneDNN".
std::string place_of(const Suite& suite, const Setting& setting);

}  // namespace opflake::rerun
