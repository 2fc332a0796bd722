#pragma once

#include <map>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "server/analysis/history/history.hpp"
#include "storage/model/failure_facts.hpp"
#include "storage/sqlite/catalog.hpp"
#include "storage/sqlite/projects.hpp"
#include "storage/sqlite/runs.hpp"

namespace opflake::app {

/// A project's latest commits and their runs: all that history needs but a test's own failures. It is built once for
/// each upload and shared, so a test's history costs a bit test per run.
struct Window {
  static constexpr std::size_t kMostRuns = 20'000;

  struct Entry {
    store::RunOutline run;
    int commit = 0;  // in the timeline, like `setup`
    int setup = 0;
    const Roster* roster = nullptr;
  };

  std::pair<Id, std::int64_t> state;  // the project's last run and edits, when this was built
  Id first_run = INT64_MAX;
  analysis::Timeline timeline;
  std::vector<store::Revision> revisions;  // as in the timeline
  std::vector<Entry> entries;              // in the timeline's order
  std::unordered_map<Id, std::size_t> entry_of_run;
  std::unordered_map<Id, int> setup_index;
  std::map<Id, std::shared_ptr<const Roster>> rosters;
};

/// Rosters that `earlier` holds are not read again.
Window load_window(store::Db& db, const store::Project& project, const std::string& main_branch, int commits,
                   std::int64_t tests, const Window* earlier = nullptr);

/// A test's attempts in a window.
struct Observed {
  std::vector<analysis::Observation> observations;
  std::vector<const FailureFacts*> failures;  // of each observation; null for a pass
};

/// `wrapper` is the name under which its passes are reported: that of its ctest program, or else its own.
Observed observe(const Window& window, TestNumber test, TestNumber wrapper, std::span<const FailureFacts> failures);

}  // namespace opflake::app
