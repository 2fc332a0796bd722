#include "server/app/window.hpp"

#include <algorithm>
#include <ranges>

#include "server/analysis/release/results.hpp"

namespace opflake::app {
namespace {

struct PlacedFailure {
  std::size_t entry;
  const FailureFacts* facts;
};

const Roster* share_roster(store::Db& db, Id id, Window& window, const Window* earlier) {
  std::shared_ptr<const Roster>& roster = window.rosters[id];
  if (!roster && earlier && earlier->rosters.contains(id)) roster = earlier->rosters.at(id);
  if (!roster) roster = std::make_shared<Roster>(store::load_roster(db, id));
  return roster.get();
}

// A terse log counts its passes without naming them. It stands for a pass of this test where it is the same job, of
// the same size, as a run in which the test failed; but not beside that very failure, where it may be another shard.
bool implies_pass(const Window& window, const Window::Entry& entry, std::span<const PlacedFailure> failures) {
  bool alike = false;
  for (const PlacedFailure& failure : failures) {
    const Window::Entry& failed = window.entries[failure.entry];
    if (failed.commit == entry.commit && failed.setup == entry.setup) return false;
    alike = alike || (std::abs(entry.run.counts.total - failed.run.counts.total) * 20 <= failed.run.counts.total &&
                      window.timeline.setups[failed.setup].job == window.timeline.setups[entry.setup].job);
  }
  return alike;
}

}  // namespace

Window load_window(store::Db& db, const store::Project& project, const std::string& main_branch, int commits,
                   std::int64_t tests, const Window* earlier) {
  Window window{.state = {store::last_run(db, project.id), project.edits},
                .timeline = {.tests = std::max<std::int64_t>(tests, 1)}};
  for (store::StoredSetup& setup : store::all_setups(db, project.id)) {
    window.setup_index[setup.id] = window.timeline.setups.size();
    window.timeline.setups.push_back({std::move(setup.machine), std::move(setup.job)});
  }

  std::vector<std::vector<store::RunOutline>> runs_by_revision;
  std::size_t runs = 0;
  for (store::Revision& revision : store::list_revisions(db, project.id, "", {.limit = commits}).items) {
    if (runs >= Window::kMostRuns) break;
    runs += runs_by_revision.emplace_back(store::outlines_of(db, revision.id)).size();
    window.revisions.push_back(std::move(revision));
  }
  std::ranges::reverse(window.revisions);
  std::ranges::reverse(runs_by_revision);

  for (int commit = 0; commit < std::ssize(window.revisions); ++commit) {
    window.timeline.commits.push_back({window.revisions[commit].commit, window.revisions[commit].branch});
    for (const store::RunOutline& run : runs_by_revision[commit]) {
      window.first_run = std::min(window.first_run, run.id);
      window.entry_of_run[run.id] = window.entries.size();
      window.entries.push_back({run, commit, window.setup_index.at(run.setup),
                                run.roster ? share_roster(db, *run.roster, window, earlier) : nullptr});
    }
  }
  window.timeline.main_branch = main_branch;
  return window;
}

Observed observe(const Window& window, TestNumber test, TestNumber wrapper, std::span<const FailureFacts> failures) {
  std::vector<PlacedFailure> placed;
  for (const FailureFacts& failure : failures | std::views::reverse) {
    const auto entry = window.entry_of_run.find(failure.run);
    if (entry != window.entry_of_run.end()) placed.push_back({entry->second, &failure});
  }
  std::ranges::stable_sort(placed, {}, &PlacedFailure::entry);

  Observed observed;
  observed.observations.reserve(window.entries.size());
  observed.failures.reserve(window.entries.size());
  const auto add = [&](int times, const analysis::Observation& observation, const FailureFacts* source) {
    for (int i = 0; i < times; ++i) {
      observed.observations.push_back(observation);
      observed.failures.push_back(source);
    }
  };
  auto next = placed.begin();
  for (std::size_t index = 0; index < window.entries.size(); ++index) {
    const Window::Entry& entry = window.entries[index];
    // A run whose passes an earlier release has pruned would show failures alone.
    const bool whole = entry.roster != nullptr;
    const auto first = next;
    for (; next != placed.end() && next->entry == index; ++next) {
      const FailureFacts& failure = *next->facts;
      const bool is_case = failure.failed_attempts + failure.passed_attempts == 0;
      if (!whole || (is_case && failure.pending)) continue;
      const int setup = window.setup_index.at(failure.setup);
      const bool failed = analysis::is_failure(failure);
      add(is_case ? failed : failure.failed_attempts,
          {entry.commit, setup, false, failure.own.class_, failure.own.severity, failure.own.over_bound}, &failure);
      add(is_case ? !failed : failure.passed_attempts, {entry.commit, setup}, nullptr);
    }
    if (!whole || first != next) continue;
    const bool green = entry.run.counts.failed == 0;
    if (entry.roster->has(test) || (green && entry.roster->has(wrapper)) ||
        (green && entry.run.unnamed_passes > 0 && implies_pass(window, entry, placed))) {
      add(1, {entry.commit, entry.setup}, nullptr);
    }
  }
  return observed;
}

}  // namespace opflake::app
