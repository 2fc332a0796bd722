#include "server/app/bisections.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/analysis/bisect/bisect.hpp"
#include "server/runner/jobs.hpp"
#include "storage/json/bisection.hpp"
#include "storage/sqlite/jobs.hpp"

namespace opflake::app {
namespace {

constexpr int kMostOpenBisections = 20;  // of one project
// A step is set aside when the repository or the workers are out of reach, which tends to pass.
constexpr int kMostSetbacks = 3;
constexpr std::chrono::minutes kPauseAfterSetback{20};

bool may_bisect(const ProjectConfig& settings) {
  return settings.runner && settings.runner->builds_commits() && settings.runner->bisect;
}

/// Ends a replay of the search at the first step that has no result yet.
struct StepNeeded {
  std::string request;
};

// The search is made again from its start, on the results of the jobs so far. So they are all that it stores.
bisect::Conclusion search_so_far(store::Db& db, Id project, const store::Bisection& bisection) {
  const auto result_of = [&](const std::optional<bisect::BisectStep>& step) {
    std::string request = runner::bisect_request(bisection.good, bisection.bad, step);
    const std::optional<Id> job = store::find_job(db, project, request, Time());
    std::optional<JobOutcome> outcome = job ? store::job_outcome(db, *job) : std::nullopt;
    if (!outcome) throw StepNeeded{std::move(request)};
    return std::move(outcome->result);
  };
  const auto space = json::from_text<bisect::SearchSpace>(result_of({}));
  if (space.commits.size() == 1) return {};
  if (space.cpus.empty()) throw InputError("the worker named no CPU");

  bisect::Goal goal{.test = bisection.test};
  for (const store::Bisection& earlier : store::earlier_bisections_like(db, project, bisection)) {
    if (goal.likely_commit.empty())
      goal.likely_commit = json::from_text<bisect::Conclusion>(*earlier.conclusion).first_bad_commit.value_or("");
  }
  return bisect::find_first_bad(space, goal, [&](const bisect::BisectStep& step) {
    return json::from_text<bisect::BisectStepResult>(result_of(step));
  });
}

std::string given_up(std::string_view reason) {
  return json::to_text(bisect::Conclusion{.summary = fmt::format("It was given up: {}.", reason)});
}

/// False if the project's bisections can only wait.
bool advance(App& app, Id project) {
  auto db = app.store().read();
  std::optional<store::Bisection> open = store::oldest_open_bisection(*db, project);
  if (!open || Time::now() < open->due) return false;
  const std::optional<JobOutcome> last = open->step_job ? store::job_outcome(*db, *open->step_job) : JobOutcome();
  if (!last) return false;

  std::string next_step;
  open->step_job.reset();
  if (!last->error.empty()) {
    open->due = Time::now() + kPauseAfterSetback;
    if (++open->setbacks == kMostSetbacks) open->conclusion = given_up(last->error);
  } else {
    try {
      open->conclusion = json::to_text(search_so_far(*db, project, *open));
    } catch (StepNeeded& needed) {
      next_step = std::move(needed.request);
    } catch (const InputError& error) {
      open->conclusion = given_up(error.what());
    }
  }
  db.reset();
  app.store().write([&](store::Db& writer) {
    if (!next_step.empty())
      open->step_job = store::add_job(writer, project, JobKind::bisect, JobLane::bisect, next_step);
    store::update_bisection(writer, *open);
  });
  app.jobs().wake();
  return open->conclusion.has_value();
}

analysis::Bisected findings_of(const store::Bisection& bisection, analysis::Onset onset) {
  const std::string name = fmt::format("A bisection from {:.12} to {:.12}", bisection.good, bisection.bad);
  if (!bisection.conclusion) return {.onset = onset, .facts = {name + " has not ended yet."}};
  const auto found = json::from_text<bisect::Conclusion>(*bisection.conclusion);
  analysis::Bisected bisected{.onset = onset, .first_bad_commit = found.first_bad_commit.value_or("")};
  for (const bisect::GitCommit& commit : found.suspects) bisected.suspects.push_back(commit.hash);
  if (!found.summary.empty()) bisected.facts = {fmt::format("{} has ended. {}", name, found.summary)};
  bisected.facts.insert(bisected.facts.end(), found.evidence.begin(), found.evidence.end());
  return bisected;
}

}  // namespace

std::optional<store::Bisection> wanted_bisection(ProjectSnapshot& snapshot, TestNumber test, const TestHistory& history,
                                                 const analysis::HistoryVerdict& overall) {
  if (!overall.to_bisect || !may_bisect(snapshot.settings())) return std::nullopt;
  // An op case is no test of the suite. One failure alone may be chance, unless its rerun has shown otherwise.
  const bool has_changed = !overall.first_bad_commit.empty();
  const auto is_worth_it = [&](const FailureFacts& failure) {
    return failure.failed_attempts > 0 &&
           (has_changed || (failure.own.basis == Basis::test_rerun && failure.own.class_ != Class::nondeterministic));
  };
  const std::vector<analysis::Commit>& commits = history.window.timeline.commits;
  const std::string &good = commits[overall.to_bisect->good].sha, &bad = commits[overall.to_bisect->bad].sha;
  if (good.empty() || bad.empty() || std::ranges::none_of(history.failures, is_worth_it)) return std::nullopt;
  return store::Bisection{.number = test, .test = snapshot.catalog().name(test), .good = good, .bad = bad};
}

void open_bisection(store::Db& db, Id project, const store::Bisection& bisection) {
  store::add_bisection(db, project, bisection, kMostOpenBisections);
}

void advance_bisections(App& app) {
  for (const auto& [name, settings] : app.config().projects) {
    if (!may_bisect(settings)) continue;
    const std::optional<store::Project> project = store::find_project(*app.store().read(), name);
    while (project && advance(app, project->id)) continue;
  }
}

std::vector<analysis::Bisected> bisections_in(const Window& window, store::Db& db, Id project, TestNumber test) {
  const std::vector<analysis::Commit>& commits = window.timeline.commits;
  // A short hash becomes the full one when a run gives that.
  const auto index_of = [&](const std::string& hash) -> int {
    return std::ranges::find_if(commits, [&](const analysis::Commit& commit) { return commit.sha.starts_with(hash); }) -
           commits.begin();
  };
  std::vector<analysis::Bisected> found;
  for (const store::Bisection& bisection : store::bisections_of_test(db, project, test)) {
    const int good = index_of(bisection.good), bad = index_of(bisection.bad), outside = std::ssize(commits);
    if (bad != outside) found.push_back(findings_of(bisection, {good == outside ? -1 : good, bad}));
  }
  return found;
}

}  // namespace opflake::app
