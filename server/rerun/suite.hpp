#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "server/system/process.hpp"
#include "storage/model/trial.hpp"

namespace opflake::rerun {

enum class RunnerKind { pytest, gtest, ctest, command };
constexpr auto names_of(RunnerKind) { return name_list("pytest", "gtest", "ctest", "command"); }

/// From the command's words, and the bytes of its program.
RunnerKind kind_of(const std::vector<std::string>& command);

/// The user's command, and what starting it as each CPU takes.
struct Suite {
  std::vector<std::string> command;
  std::vector<Cpu> cpus;
  std::chrono::seconds timeout{};  // for one trial
  std::size_t most_output_bytes = 0;
  std::filesystem::path scratch;
  int jobs = 1;  // processes at once

  Launch launch(const Setting& setting) const;
};

/// Unpacks the plugin into the folder, and makes the launch's pytest load it.
void add_pytest_plugin(Launch& launch, const std::filesystem::path& folder);
/// The same for the seeds and backend of any other Python command.
void add_python_startup(Launch& launch, const std::filesystem::path& folder);

}  // namespace opflake::rerun
