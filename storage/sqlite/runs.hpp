#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/page.hpp"
#include "storage/model/run.hpp"

/// Runs, and the commits and setups that they belong to.
namespace opflake::store {

class Db;

struct Revision {
  Id id = 0;
  std::string commit;  // empty for a run that named none
  std::string branch;
  Time started;
};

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
};

Id setup_id(Db& db, Id project, std::string_view job, const Machine& machine);
std::vector<StoredSetup> all_setups(Db& db, Id project);

std::optional<Id> find_upload(Db& db, std::string_view upload_key);
Id add_run(Db& db, Id project, std::string_view upload_key, const Run& run, Id roster, std::int64_t unnamed_passes);
std::optional<Run> find_run(Db& db, Id project, Id id);
Page<Run> list_runs(Db& db, Id project, const RunFilter& filter, const Paging& paging);
std::vector<Run> runs_of(Db& db, Id revision);
Id last_run(Db& db, Id project);
std::vector<FailedCases> failed_cases_since(Db& db, Id project, Id first_run);

/// By commit, tag, branch (its latest commit), or seven or more hexadecimal digits that begin one commit.
std::optional<Revision> find_revision(Db& db, Id project, std::string_view name);

/// Newest first; the cursor is a revision that they come before. Any branch where `branch` is empty.
Page<Revision> list_revisions(Db& db, Id project, const std::string& branch, const Paging& paging);

/// In the order of their start.
std::vector<RunOutline> outlines_of(Db& db, Id revision);

}  // namespace opflake::store
