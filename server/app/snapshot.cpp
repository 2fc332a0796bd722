#include "server/app/snapshot.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/app/bisections.hpp"
#include "storage/model/errors.hpp"
#include "storage/sqlite/failures.hpp"
#include "storage/sqlite/quarantines.hpp"

namespace opflake::app {
namespace {

template <class Record, class Key>
Record require(std::optional<Record> found, std::string_view kind, const Key& key) {
  if (!found) throw NotFound(fmt::format("there is no {} {}", kind, key));
  return std::move(*found);
}

}  // namespace

store::Project require_project(store::Db& db, std::string_view name) {
  return require(store::find_project(db, name), "project", name);
}

std::optional<analysis::HistoryVerdict> TestHistory::overall() const {
  if (std::ranges::all_of(observed.observations, &analysis::Observation::passed)) return std::nullopt;
  return analysis::judge_history(window.timeline, observed.observations, {}, bisections);
}

std::optional<analysis::HistoryVerdict> TestHistory::at(const FailureFacts& failure) const {
  const auto found =
      std::ranges::find(observed.failures, failure.id, [](const FailureFacts* seen) { return seen ? seen->id : 0; });
  if (found == observed.failures.end()) return std::nullopt;
  const analysis::Observation& seen = observed.observations[found - observed.failures.begin()];
  return analysis::judge_history(window.timeline, observed.observations,
                                 analysis::FailurePlace{seen.commit, seen.setup}, bisections);
}

FailureFacts TestHistory::telling_failure(const FailureFacts& latest) const {
  for (const bool main_only : {true, false}) {
    const FailureFacts* worst = nullptr;
    int failed_at = -1;  // the earliest commit of the spell so far
    int passed_at = -1;
    for (std::size_t i = observed.failures.size(); i-- > 0;) {
      const int commit = observed.observations[i].commit;
      if (main_only && window.timeline.commits[commit].branch != window.timeline.main_branch) continue;
      if (worst && commit < passed_at && passed_at < failed_at) break;
      const FailureFacts* failure = observed.failures[i];
      if (!failure) passed_at = commit;
      if (!failure || analysis::is_infrastructure(*failure)) continue;
      failed_at = commit;
      if (!worst || failure->own.severity > worst->own.severity) worst = failure;
    }
    if (worst) return *worst;
  }
  return latest;
}

Verdict in_light_of(Verdict own, const std::optional<analysis::HistoryVerdict>& history) {
  if (!history || own.class_ == Class::stable) return own;
  return analysis::with_history(std::move(own), *history);
}

std::optional<std::string> first_bad_commit(const std::optional<analysis::HistoryVerdict>& history) {
  if (!history || history->first_bad_commit.empty()) return std::nullopt;
  return history->first_bad_commit;
}

ProjectSnapshot::ProjectSnapshot(App& app, std::string_view project, std::optional<int> commits)
    : app_(app),
      db_(app.store().read()),
      project_(require_project(*db_, project)),
      cache_(app.cache(project_.id)),
      commits_(commits),
      judge_(*db_) {
  cache_.catalog.catch_up(*db_);
  tests_.roster = [this](Id id) -> const Roster& {
    if (const auto known = rosters_.find(id); known != rosters_.end()) return known->second;
    return rosters_[id] = store::load_roster(*db_, id);
  };

  tests_.tests_within = std::bind_front(&store::Catalog::tests_within, &catalog());
}

const std::string& ProjectSnapshot::main_branch() {
  if (!settings().main_branch.empty()) return settings().main_branch;
  if (!main_branch_) main_branch_ = store::main_branch(*db_, project_.id);
  return *main_branch_;
}

const Window& ProjectSnapshot::window() {
  if (window_) return *window_;
  const auto load = [&](int commits, const Window* earlier) {
    return std::make_shared<const Window>(
        load_window(*db_, project_, main_branch(), commits, catalog().size(), earlier));
  };
  if (commits_) return *(window_ = load(*commits_, nullptr));

  // Only a window of exactly this view's runs will do: in a later one, a failure that the view lacks is a pass.
  const std::pair state(store::last_run(*db_, project_.id), project_.edits);
  const std::scoped_lock lock(cache_.window_mutex);
  window_ = cache_.window;
  if (!window_ || window_->state != state) window_ = load(app_.config().history_commits, window_.get());
  if (!cache_.window || cache_.window->state < state) cache_.window = window_;
  return *window_;
}

const Run& ProjectSnapshot::run(Id id) {
  if (const auto known = runs_.find(id); known != runs_.end()) return known->second;
  return runs_[id] = require(store::find_run(*db_, project_.id, id), "run", id);
}

FailureFacts ProjectSnapshot::failure(Id id) {
  return require(store::find_failure(*db_, project_.id, id), "finding", id);
}

TestNumber ProjectSnapshot::test_number(std::string_view name) const {
  return require(catalog().find(name), "test", name);
}

store::Revision ProjectSnapshot::revision(std::string_view name) {
  return require(store::find_revision(*db_, project_.id, name), "commit, tag or branch", name);
}

TestNumber ProjectSnapshot::wrapper_of(const FailureFacts& failure) {
  if (failure.wrapper) return *failure.wrapper;
  const auto entry = window().entry_of_run.find(failure.run);
  if (entry == window().entry_of_run.end() || !window().revisions[window().entries[entry->second].commit].from_format_2)
    return failure.number;
  // Format 2 has no field for it, and names the test after its program.
  return catalog().find(std::string_view(failure.test).substr(0, failure.test.find('.'))).value_or(failure.number);
}

TestHistory ProjectSnapshot::history_of(TestNumber test) {
  TestHistory history{.window = window(),
                      .failures = store::failures_of_test(*db_, project_.id, test, window().first_run)};
  history.observed =
      observe(window(), test, history.failures.empty() ? test : wrapper_of(history.failures.front()), history.failures);
  if (!history.failures.empty()) history.bisections = bisections_in(window(), *db_, project_.id, test);
  return history;
}

Finding ProjectSnapshot::own_finding(const FailureFacts& facts) {
  return judge_.finding_of(facts, facts.rerun_job ? std::string_view(run(facts.run).commit) : "");
}

const std::vector<analysis::Cover>& ProjectSnapshot::covers() {
  if (covers_) return *covers_;
  covers_.emplace();
  for (const Quarantine& quarantine :
       store::list_quarantines(*db_, project_.id, Time::now(), {.limit = INT32_MAX}).items) {
    covers_->push_back({quarantine, failure(quarantine.finding)});
  }
  return *covers_;
}

}  // namespace opflake::app
