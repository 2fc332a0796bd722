#pragma once

#include <span>
#include <string>
#include <vector>

#include "storage/model/failure_facts.hpp"
#include "storage/sqlite/failure_text.hpp"

namespace opflake::store {

struct OldRun {
  Id id = 0;
  std::string project;
};

/// Runs received before `limit` that are still whole and wait for no job, oldest first.
std::vector<OldRun> runs_to_prune(Db& db, Time limit);

/// Replaces a run's failures' text by `kept`, which holds their findings in the same order. Its rosters stay: they
/// are small, and the proof that its commit's gate rests on.
void prune_run(Db& db, Id run, std::span<const FailureFacts> failures, const PackedFailures& kept);

/// Drops the rosters and job results that no run uses any more.
void drop_unused(Db& db);

}  // namespace opflake::store
