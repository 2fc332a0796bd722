#pragma once

#include "server/cli/command.hpp"
#include "server/rerun/rerun.hpp"
#include "server/rerun/workspace.hpp"

namespace opflake::cli {

/// Drops the environment's pins, and returns a sentence on them, and one on any that the command sets itself.
std::vector<std::string> drop_pins_for(const std::vector<std::string>& command);

/// What `rerun` and `sweep` both take: the command, and how to run it.
class SuiteOptions {
 public:
  /// With the command's own among them.
  std::vector<Option> with(std::vector<Option> own);

  /// Throws InputError.
  void check(std::string_view command_name) const;
  /// Chooses the CPUs and drops the environment's pins. Call before starting threads. Throws InputError.
  rerun::RerunRequest request();

  bool json = false;
  bool quiet = false;
  std::vector<std::string> profiles;
  std::vector<std::string> command;

 private:
  std::string method_, runner_;
  bool emulate_ = false;
  int trials_ = rerun::TrialLimits().trials, timeout_ = 300, output_kb_ = 1024;
  std::optional<int> jobs_;
};

}  // namespace opflake::cli
