#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/rerun/suite.hpp"

namespace opflake::rerun {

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

}  // namespace opflake::rerun
