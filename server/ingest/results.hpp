#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "storage/model/report.hpp"

namespace opflake::ingest {

enum class Outcome { passed, failed, skipped };

/// Shared, because a whole run's results have the same one. Null means unknown.
using MachineRef = std::shared_ptr<const Machine>;

/// Gathers results into a report. Results of one name are attempts of one test, and the last is its outcome.
class Results {
 public:
  static constexpr std::size_t kMostTests = 2'000'000;
  static constexpr std::size_t kMostFailures = 100'000;
  static constexpr std::size_t kMostAttempts = 100;

  Results();
  ~Results();

  /// `text` is already clean. Throws LimitError.
  void add(std::string test, Outcome outcome, std::string text = {}, const MachineRef& machine = {});

  /// A pass that leaves the test's outcome as it is: it came earlier, or in another job.
  void add_other_pass(std::string test, const MachineRef& machine);

  void add_opcase(std::string test, std::string opcase);

  /// Tests that are counted but not named.
  void count(const Counts& unnamed);

  /// Another file's results. A pass there does not undo a failure here: it may be another job's.
  void merge(Report other);

  bool knows(std::string_view test) const;
  bool failing(std::string_view test) const;
  bool empty() const;

  /// `machine` fills in what an attempt does not know.
  Report finish(const Machine& machine = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opflake::ingest
