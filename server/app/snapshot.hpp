#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "server/analysis/history/history.hpp"
#include "server/analysis/release/gate.hpp"
#include "server/app/app.hpp"
#include "server/app/judging.hpp"
#include "server/app/window.hpp"
#include "storage/sqlite/projects.hpp"

namespace opflake::app {

/// Throws NotFound.
store::Project require_project(store::Db& db, std::string_view name);

/// One test in the project's window.
struct TestHistory {
  const Window& window;
  std::vector<FailureFacts> failures;  // newest first; the latest is here even if it is older than the window
  Observed observed;
  std::vector<analysis::Bisected> bisections;

  /// The verdict on the test as a whole; none if it did not fail in the window.
  std::optional<analysis::HistoryVerdict> overall() const;
  /// The verdict on one failure, which may have another cause than the latest; none if it is outside the window.
  std::optional<analysis::HistoryVerdict> at(const FailureFacts& failure) const;

  /// The failure that speaks for the test: the worst of its latest spell of failing, on the main branch if it has
  /// failed there. A job that broke says nothing of the test, so it is `latest` only if there is no other.
  FailureFacts telling_failure(const FailureFacts& latest) const;
};

/// A verdict in the light of a history, if there is one.
Verdict in_light_of(Verdict own, const std::optional<analysis::HistoryVerdict>& history);
std::optional<std::string> first_bad_commit(const std::optional<analysis::HistoryVerdict>& history);

/// One consistent view of a project, for one request. It remembers what it has looked up.
class ProjectSnapshot {
 public:
  /// `commits` replaces the configured length of the window.
  ProjectSnapshot(App& app, std::string_view project, std::optional<int> commits = {});
  ProjectSnapshot(const ProjectSnapshot&) = delete;

  store::Db& db() { return *db_; }
  const store::Project& project() const { return project_; }
  const ProjectConfig& settings() const { return app_.config().project(project_.name); }
  const store::Catalog& catalog() const { return cache_.catalog; }
  const analysis::TestIndex& tests() const { return tests_; }
  KnownExpectations& known_expectations() { return cache_.expectations; }
  const std::string& main_branch();
  const Window& window();

  /// Throws NotFound, like the next three.
  const Run& run(Id id);
  FailureFacts failure(Id id);
  TestNumber test_number(std::string_view name) const;
  store::Revision revision(std::string_view name);

  TestHistory history_of(TestNumber test);
  Finding own_finding(const FailureFacts& facts);
  const std::vector<analysis::Cover>& covers();

 private:
  TestNumber wrapper_of(const FailureFacts& failure);

  App& app_;
  std::shared_ptr<store::Db> db_;
  store::Project project_;
  ProjectCache& cache_;
  std::optional<int> commits_;
  FailureJudge judge_;
  std::shared_ptr<const Window> window_;
  std::map<Id, Run> runs_;
  std::map<Id, Roster> rosters_;
  analysis::TestIndex tests_;
  std::optional<std::string> main_branch_;
  std::optional<std::vector<analysis::Cover>> covers_;
};

}  // namespace opflake::app
