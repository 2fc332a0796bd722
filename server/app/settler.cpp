#include "server/app/settler.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "server/app/reading.hpp"
#include "server/assess/assess.hpp"
#include "storage/model/errors.hpp"
#include "storage/sqlite/failures.hpp"

namespace opflake::app {
namespace {

constexpr int kRejudgedAtOnce = 2000;
constexpr int kJudgedOneByOne = 8;           // of a test's failures; older ones are filed under its overall verdict
constexpr std::size_t kRecentTests = 2000;   // whose history a new run's passes are applied to
constexpr std::size_t kTestsPerWrite = 500;  // so that an upload never waits long for the writer
constexpr std::size_t kQuickTests = 500;     // a round over this many takes some tens of milliseconds

/// One round of settling one project.
class Round {
 public:
  Round(App& app, std::string_view project, ProjectCache& cache) : app_(app), name_(project), cache_(cache) {}

  /// False if there was nothing to do.
  bool run() {
    bool worked = false;
    int rules = 0;
    {
      Reading reading(app_, name_);
      worked = take_in_results(reading);
      rules = rejudge_old(reading, cache_.rejudged_down_to);
    }
    return apply_history(rules) || worked;
  }

 private:
  void rejudge(Reading& reading, std::vector<FailureFacts>& failures) {
    for (FailureFacts& failure : failures) {
      failure.own = judgement_of(reading.own_finding(failure));
      tests_.insert(failure.number);
    }
  }

  static void save(store::Db& db, const std::vector<FailureFacts>& failures) {
    for (const FailureFacts& failure : failures) store::set_judgement(db, failure.id, failure.own);
  }

  bool take_in_results(Reading& reading) {
    std::map<Id, std::set<std::optional<Id>>, std::greater<>> jobs_by_run;
    for (const store::Wait& wait : store::answered_waits(reading.db(), reading.project().id))
      jobs_by_run[wait.run].insert(wait.job);
    std::size_t rejudged = 0;
    for (const auto& answered : jobs_by_run) {
      if (rejudged >= kRejudgedAtOnce) break;
      const Id run = answered.first;
      const std::set<std::optional<Id>>& jobs = answered.second;
      std::vector<FailureFacts> failures = store::failures_of_run(reading.db(), run);
      std::erase_if(failures, [&](const FailureFacts& failure) {
        return !jobs.contains(failure.replay_job) && !jobs.contains(failure.rerun_job);
      });
      rejudge(reading, failures);
      rejudged += failures.size();
      app_.store().write([&](store::Db& db) {
        save(db, failures);
        for (const std::optional<Id>& job : jobs) store::remove_wait(db, {run, *job});
        store::recount_failed_cases(db, run);
      });
    }
    return !jobs_by_run.empty();
  }

  /// Returns the version by which every failure has now been judged.
  int rejudge_old(Reading& reading, Id& down_to) {
    const store::Project& project = reading.project();
    if (project.rules == kRulesVersion) return kRulesVersion;
    auto failures =
        store::failures_judged_by_other_rules(reading.db(), project.id, kRulesVersion, down_to, kRejudgedAtOnce);
    if (failures.empty()) return kRulesVersion;
    rejudge(reading, failures);
    app_.store().write([&](store::Db& db) { save(db, failures); });
    down_to = failures.back().id;
    return project.rules;
  }

  bool apply_history(int rules) {
    Reading reading(app_, name_);
    store::Project project = reading.project();
    const Id last_run = store::last_run(reading.db(), project.id);
    if (last_run == project.settled_run && rules == project.rules && tests_.empty()) return false;
    if (last_run != project.settled_run) {
      std::size_t recent = 0;
      store::visit_failed_tests(reading.db(), project.id, [&](const store::FailedTest& test) {
        tests_.insert(test.number);
        return ++recent < kRecentTests;
      });
      for (TestNumber test : store::tests_failing_after_run(reading.db(), project.id, project.settled_run))
        tests_.insert(test);
      cache_.settles_quickly = tests_.size() <= kQuickTests;
    }
    for (TestNumber test : tests_) {
      refresh(reading, test);
      if (failed_.size() >= kTestsPerWrite) flush(project);
    }
    project.settled_run = last_run;
    project.rules = rules;
    flush(project);
    return true;
  }

  void refresh(Reading& reading, TestNumber test) {
    const TestHistory history = reading.history_of(test);
    const auto overall = history.overall();
    store::FailedTest latest{.number = test};
    int seen = 0;
    for (const FailureFacts& failure : history.failures) {
      const Verdict own{.class_ = failure.own.class_,
                        .severity = failure.own.severity,
                        .basis = failure.own.basis,
                        .cleared = failure.own.cleared};
      if (!latest.last_failure && analysis::is_failure(failure))
        latest = {test, failure.id, in_light_of(own, overall).class_};
      const bool alone = history.failures.size() == 1;
      const Verdict shown = in_light_of(own, alone || ++seen > kJudgedOneByOne ? overall : history.at(failure));
      if (shown.class_ == failure.class_ && shown.severity == failure.severity) continue;
      changed_.push_back({.id = failure.id, .class_ = shown.class_, .severity = shown.severity});
    }
    failed_.push_back(latest);
  }

  void flush(const store::Project& project) {
    app_.store().write([&](store::Db& db) {
      for (const FailureFacts& failure : changed_)
        store::set_shown_verdict(db, failure.id, failure.class_, failure.severity);
      for (const store::FailedTest& test : failed_) {
        test.last_failure ? store::set_failed_test(db, project.id, test)
                          : store::remove_failed_test(db, project.id, test.number);
      }
      store::mark_settled(db, project);
    });
    changed_.clear();
    failed_.clear();
  }

  App& app_;
  std::string name_;
  ProjectCache& cache_;
  std::set<TestNumber> tests_;
  std::vector<FailureFacts> changed_;
  std::vector<store::FailedTest> failed_;
};

bool settle(App& app, const store::Project& project) {
  ProjectCache& cache = app.cache(project.id);
  const std::scoped_lock lock(cache.settle_mutex);
  return Round(app, project.name, cache).run();
}

}  // namespace

void settle_all(App& app, const std::stop_token& stop) {
  for (bool worked = true; worked && !stop.stop_requested();) {
    worked = false;
    const std::vector<store::Project> projects = store::all_projects(*app.store().read());
    for (const store::Project& project : projects) worked = settle(app, project) || worked;
  }
}

void settle_if_quick(App& app, std::string_view project) try {
  const store::Project found = require_project(*app.store().read(), project);
  if (app.cache(found.id).settles_quickly) settle(app, found);
} catch (const Unavailable& error) {
  // A full disk must not stop reading.
  spdlog::warn("verdicts are not settled: {}", error.what());
}

}  // namespace opflake::app
