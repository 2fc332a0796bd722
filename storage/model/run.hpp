#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/model/machine.hpp"
#include "storage/model/names.hpp"
#include "storage/model/report.hpp"
#include "storage/model/time.hpp"

namespace opflake {

using Id = std::int64_t;

/// A test's number within its project.
using TestNumber = std::uint32_t;

/// A run is `begun` from its job's start until its report takes its place. One that is `refused` is the trace of a
/// report that could not be read. One that is `gone` only keeps its id from being used again.
enum class RunState { stored, begun, refused, gone };
constexpr auto names_of(RunState) { return name_list("stored", "begun", "refused", "gone"); }

/// The tests of a run, as the ids of stored rosters.
struct RunTests {
  std::optional<Id> executed;
  std::vector<Id> repeated;  // those that a second program executed too, then a third, and so on
  std::optional<Id> skipped;
  std::int64_t executions = 0;
  std::int64_t unnamed = 0;  // passes that a log counts without naming them
};

/// One upload.
struct Run {
  Id id = 0;
  std::string commit;
  std::string branch;
  std::string tag;
  std::string job;
  std::string run;  // CI's own id
  std::optional<std::int64_t> attempt;
  std::string url;
  Time started;
  Time received;
  Machine machine;
  Counts counts;
  std::int64_t pending = 0;  // replay jobs not yet finished
  std::vector<RejectedFile> rejected;
  std::string workflow;
  std::string variant;        // tells the legs of a matrix apart
  std::optional<int> status;  // the runner's exit status
  bool selects = false;       // its job chooses tests by the change, so their number says nothing
  bool occasional = false;    // its job does not run for every commit
  RunState state = RunState::stored;
  bool complete = true;  // the runner ended normally, and what was read accounts for all that it did
  Ending ending = Ending::normal;
  bool dismissed = false;  // an admin has set aside that it is not complete
  RunTests tests;
};

}  // namespace opflake
