#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/analysis/rerun/trials.hpp"
#include "server/system/files.hpp"
#include "server/system/process.hpp"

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

  Launch launch(const Setting& setting) const;
};

/// Unpacks the plugin into the folder, and makes the launch's pytest load it.
void add_pytest_plugin(Launch& launch, const std::filesystem::path& folder);
/// The same for the seeds and backend of any other Python command.
void add_python_startup(Launch& launch, const std::filesystem::path& folder);

struct Listed {
  std::string name;     // dotted
  std::string id;       // as its runner selects it
  std::string problem;  // why it could not be collected
};

/// Work on one test.
struct Order {
  std::size_t test = 0;  // index in the listing
  Setting setting;
  int repeats = 1;      // in one process, where the runner can
  bool survey = false;  // also find its hints and framework
  // Instead of a trial, measure the noise of this failure, and add it there.
  Trial* measure = nullptr;
  bool deep = false;

  std::vector<Trial> trials;  // the result
};

/// Runs the tests of one kind of runner.
class Driver {
 public:
  virtual ~Driver() = default;

  /// Throws InputError if the command cannot list its tests.
  virtual const std::vector<Listed>& tests() = 0;

  /// Orders of one lane are run together, and different lanes at the same time.
  virtual Setting lane_of(const Setting& setting) const = 0;
  virtual void run(std::span<Order* const> lane) = 0;
};

std::unique_ptr<Driver> pytest_driver(const Suite& suite);
std::unique_ptr<Driver> process_driver(const Suite& suite, RunnerKind kind);

/// "a/test_x.py::TestC::test_y[p]" is "a.test_x.TestC.test_y[p]".
std::string dotted_name(std::string_view node_id);

/// As a shell would need it typed.
std::string shell_line(const std::vector<std::string>& words);

}  // namespace opflake::rerun
