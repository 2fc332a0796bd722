#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/page.hpp"
#include "storage/model/roster.hpp"
#include "storage/model/run.hpp"
#include "storage/sqlite/commits.hpp"

/// Runs, and the setups and rosters that they point to.
namespace opflake::store {

class Db;

struct StoredSetup {
  Id id = 0;
  std::string job;
  Machine machine;
};

/// What history needs of a run. It never changes, so its failures leave out op cases.
struct RunOutline {
  Id id = 0;
  Id revision = 0;
  Id setup = 0;
  std::optional<Id> roster;
  Counts counts;
  std::int64_t unnamed_passes = 0;
  std::int64_t executions = 0;
};

/// Op cases that their replay failed.
struct FailedCases {
  Id run = 0;
  std::int64_t count = 0;
};

struct RunFilter {
  std::optional<Id> revision;
  std::string branch;
  std::string job;
  std::optional<Isa> isa;
  bool only_failed = false;
  bool oldest_first = false;
  RunState state = RunState::stored;
};

/// Runs of the same tests share one stored roster.
Id save_roster(Db& db, const Roster& roster);
Roster load_roster(Db& db, Id id);

/// Of the run's job, on that machine.
Id setup_id(Db& db, Id project, const Run& run, const Machine& machine);
std::vector<StoredSetup> all_setups(Db& db, Id project);

std::optional<Id> find_upload(Db& db, std::string_view upload_key);
Id add_run(Db& db, Id project, std::string_view upload_key, Run run, const Ancestry& ancestry = {});

/// Says that the report of a begun run has come.
void end_begun_run(Db& db, std::string_view upload_key);
void dismiss_run(Db& db, Id run);

std::optional<Run> find_run(Db& db, Id project, Id id);
Page<Run> list_runs(Db& db, Id project, const RunFilter& filter, const Paging& paging);

/// Begun and refused ones too.
std::vector<Run> runs_of(Db& db, Id revision);
Id last_run(Db& db, Id project);
std::vector<FailedCases> failed_cases_since(Db& db, Id project, Id first_run);

/// The stored ones, in the order of their start.
std::vector<RunOutline> outlines_of(Db& db, Id revision);

}  // namespace opflake::store
