#include "server/app/settler.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>
#include <span>

#include "server/app/bisections.hpp"
#include "server/app/labels.hpp"
#include "server/app/snapshot.hpp"
#include "server/assess/assess.hpp"
#include "storage/model/errors.hpp"
#include "storage/sqlite/failed_tests.hpp"
#include "storage/sqlite/failures.hpp"

namespace opflake::app {
namespace {

// Work is done in steps, each with a view and a write of its own, since an open view keeps the write-ahead log from
// being emptied and an upload waits for a write.
constexpr int kFailuresPerStep = 1000;
constexpr std::size_t kTestsPerStep = 500;

constexpr std::size_t kRejudgedPerRound = 5000;  // failures, before new runs and history get their turn
constexpr std::size_t kRecentTests = 2000;       // that a new run's passes are applied to at once
constexpr std::int64_t kFewFailures = 2000;      // in a project, whose rounds are then short enough to wait for

/// The stored verdicts that some tests' histories change.
class VerdictUpdates {
 public:
  void add(ProjectSnapshot& snapshot, TestNumber test) {
    const TestHistory history = snapshot.history_of(test);
    const auto overall = history.overall();
    store::FailedTest latest{.number = test};
    if (const auto found = std::ranges::find_if(history.failures, analysis::is_failure);
        found != history.failures.end())
      latest = {test, found->id, label_of(history.telling_failure(*found), overall).class_};
    const std::unordered_map<Id, Label> labels = labels_in_window(history, overall);
    for (const FailureFacts& failure : history.failures) {
      const auto known = labels.find(failure.id);
      const Label shown = known == labels.end() ? label_of(failure, std::nullopt) : known->second;
      if (shown != Label{failure.class_, failure.severity})
        changed_.push_back({.id = failure.id, .class_ = shown.class_, .severity = shown.severity});
    }
    tests_.push_back(latest);
    if (auto wanted = overall ? wanted_bisection(snapshot, test, history, *overall) : std::nullopt)
      bisections_.push_back(std::move(*wanted));
  }

  void save(store::Db& db, Id project) const {
    for (const FailureFacts& failure : changed_)
      store::set_shown_verdict(db, failure.id, failure.class_, failure.severity);
    for (const store::Bisection& bisection : bisections_) open_bisection(db, project, bisection);
    for (const store::FailedTest& test : tests_) {
      test.last_failure ? store::set_failed_test(db, project, test)
                        : store::remove_failed_test(db, project, test.number);
    }
  }

 private:
  std::vector<FailureFacts> changed_;
  std::vector<store::FailedTest> tests_;
  std::vector<store::Bisection> bisections_;
};

/// One round of settling one project.
class SettlingRound {
 public:
  SettlingRound(App& app, store::Project project, ProjectCache& cache, std::stop_token stop)
      : app_(app), project_(std::move(project)), cache_(cache), stop_(std::move(stop)) {}

  /// False if there was nothing to do.
  bool run() {
    const bool answered = take_in_results();
    const bool outdated = project_.rules != kRulesVersion;
    if (outdated && !rejudge_old()) project_.rules = kRulesVersion;
    const bool has_new_runs = take_in_runs();
    if (!answered && !outdated && !has_new_runs) return false;
    apply_history(app_, project_.name, std::move(tests_), stop_);
    app_.store().write([&](store::Db& db) { store::mark_settled(db, project_); });
    return true;
  }

 private:
  std::vector<FailureFacts> rejudge(const std::function<std::vector<FailureFacts>(store::Db&)>& select) {
    ProjectSnapshot snapshot(app_, project_.name);
    std::vector<FailureFacts> failures = select(snapshot.db());
    for (FailureFacts& failure : failures) {
      const Judgement before = std::exchange(failure.own, judgement_of(snapshot.own_finding(failure)));
      const bool same = before.class_ == failure.own.class_ && before.severity == failure.own.severity;
      if (!same || failure.own.basis > Basis::history) tests_.insert(failure.number);
    }
    return failures;
  }

  static void save(store::Db& db, const std::vector<FailureFacts>& failures) {
    for (const FailureFacts& failure : failures) store::set_judgement(db, failure.id, failure.own);
  }

  bool take_in_results() {
    std::map<Id, std::set<std::optional<Id>>, std::greater<>> jobs_by_run;
    const std::vector<store::Wait> waits = store::answered_waits(*app_.store().read(), project_.id);
    for (const store::Wait& wait : waits) jobs_by_run[wait.run].insert(wait.job);
    std::size_t rejudged = 0;
    for (const auto& answered : jobs_by_run) {
      if (rejudged >= kRejudgedPerRound) break;
      const Id run = answered.first;
      const std::set<std::optional<Id>>& jobs = answered.second;
      const std::vector<FailureFacts> failures = rejudge([&](store::Db& db) {
        std::vector<FailureFacts> waiting = store::failures_of_run(db, run);
        std::erase_if(waiting, [&](const FailureFacts& failure) {
          return !jobs.contains(failure.replay_job) && !jobs.contains(failure.rerun_job);
        });
        return waiting;
      });
      rejudged += failures.size();
      app_.store().write([&](store::Db& db) {
        save(db, failures);
        for (const std::optional<Id>& job : jobs) store::remove_wait(db, {run, *job});
        store::recount_failed_cases(db, run);
      });
    }
    return !jobs_by_run.empty();
  }

  /// False once none is left.
  bool rejudge_old() {
    const std::vector<FailureFacts> failures = rejudge([&](store::Db& db) {
      return store::failures_judged_by_other_rules(db, project_.id, kRulesVersion, cache_.rejudged_down_to,
                                                   kFailuresPerStep);
    });
    if (failures.empty()) return false;
    app_.store().write([&](store::Db& db) { save(db, failures); });
    cache_.rejudged_down_to = failures.back().id;
    return true;
  }

  bool take_in_runs() {
    const auto db = app_.store().read();
    const Id last_run = store::last_run(*db, project_.id);
    if (last_run == project_.settled_run) return false;
    std::size_t recent = 0;
    store::visit_failed_tests(*db, project_.id, [&](const store::FailedTest& test) {
      tests_.insert(test.number);
      return ++recent < kRecentTests;
    });
    for (TestNumber test : store::tests_failing_after_run(*db, project_.id, project_.settled_run)) tests_.insert(test);

    project_.settled_run = last_run;
    return true;
  }

  App& app_;
  store::Project project_;
  ProjectCache& cache_;
  std::stop_token stop_;
  std::set<TestNumber> tests_;  // whose history is to be applied
};

// A short round is mostly its syncs. The pause lets results gather, so that small jobs do not get a round each.
std::chrono::milliseconds pause_after(std::chrono::nanoseconds round) {
  using namespace std::chrono_literals;
  return std::chrono::floor<std::chrono::milliseconds>(std::min(4 * round, 50ms - round));
}

bool settle(App& app, const store::Project& project, const std::stop_token& stop) {
  ProjectCache& cache = app.cache(project.id);
  const std::scoped_lock lock(cache.settle_mutex);
  // Read again, since whoever held the lock has moved its marks.
  std::optional<store::Project> marked = store::find_project(*app.store().read(), project.name);
  return marked && marked->id == project.id && SettlingRound(app, std::move(*marked), cache, stop).run();
}

}  // namespace

void apply_history(App& app, std::string_view project, std::set<TestNumber> tests, const std::stop_token& stop) {
  while (!tests.empty()) {
    if (stop.stop_requested()) throw Unavailable("stopped");
    VerdictUpdates refresh;
    {
      ProjectSnapshot snapshot(app, project);
      for (std::size_t i = 0; i < kTestsPerStep && !tests.empty(); ++i)
        refresh.add(snapshot, tests.extract(tests.begin()).value());
    }
    app.store().write([&](store::Db& db) { refresh.save(db, require_project(db, project).id); });
  }
}

void settle_all(App& app, const std::stop_token& stop) {
  for (bool worked = true; worked && !stop.stop_requested();) {
    worked = false;
    const auto began = std::chrono::steady_clock::now();
    const std::vector<store::Project> projects = store::all_projects(*app.store().read());
    for (const store::Project& project : projects) worked = settle(app, project, stop) || worked;
    if (worked) sleep_for(pause_after(std::chrono::steady_clock::now() - began), stop);
  }
}

void refresh_older_tests(App& app, const std::stop_token& stop) {
  const std::vector<store::Project> projects = store::all_projects(*app.store().read());
  for (const store::Project& project : projects) {
    ProjectCache& cache = app.cache(project.id);
    if (cache.refreshed_run == project.settled_run) continue;
    std::vector<TestNumber> tests;
    store::visit_failed_tests(*app.store().read(), project.id, [&](const store::FailedTest& test) {
      tests.push_back(test.number);
      return true;
    });
    for (std::size_t first = kRecentTests; first < tests.size(); first += kTestsPerStep) {
      const auto step = std::span(tests).subspan(first, std::min(kTestsPerStep, tests.size() - first));
      const std::scoped_lock lock(cache.settle_mutex);
      apply_history(app, project.name, {step.begin(), step.end()}, stop);
    }
    cache.refreshed_run = project.settled_run;
  }
}

void settle_if_quick(App& app, std::string_view project) try {
  const store::Project found = require_project(*app.store().read(), project);
  const bool quick = !store::has_more_failures_than(*app.store().read(), found.id, kFewFailures);
  if (quick) settle(app, found, {});
} catch (const Unavailable& error) {
  // A full disk must not stop reading.
  spdlog::warn("verdicts are not settled: {}", error.what());
}

}  // namespace opflake::app
