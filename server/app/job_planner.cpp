#include "server/app/job_planner.hpp"

#include <fmt/format.h>

#include "server/app/shared_replays.hpp"
#include "server/app/snapshot.hpp"
#include "server/assess/assess.hpp"
#include "server/replay/cost.hpp"
#include "server/runner/jobs.hpp"
#include "storage/model/errors.hpp"
#include "storage/model/levels.hpp"
#include "storage/secrets/mask.hpp"
#include "storage/sqlite/failures.hpp"

namespace opflake::app {
namespace {

constexpr int kMostRerunsPerUpload = 50;

JobLane lane_of(JobKind kind, std::string_view request) {
  if (kind == JobKind::rerun) return JobLane::rerun;
  return replay::is_long(request) ? JobLane::long_replay : JobLane::replay;
}

}  // namespace

void JobPlanner::plan(const Failure& failure, const std::string& replay_request, FailureFacts& facts,
                      std::optional<Id> judged_with) {
  // A surrogate only adds to a verdict, so a full queue drops it. An op case has no verdict without its replay.
  const bool is_case = !failure.opcase.empty();
  if (!replay_request.empty()) {
    facts.replay_job =
        job_for({.kind = JobKind::replay, .request = replay_request, .needed = is_case, .shares_result = !is_case});
    if (facts.replay_job != judged_with) wait_for(facts.replay_job);
  }
  // A rerun on another family of CPUs would measure other kernels, and so could clear a failure that it never saw.
  const bool can_rerun = settings_.runner && is_of_worker_family(facts.isa) &&
                         !(settings_.runner->builds_commits() && run_.commit.empty());
  if (can_rerun && !is_case && facts.own.class_ != Class::infrastructure && reruns_++ < kMostRerunsPerUpload) {
    const std::string request = runner::rerun_request(masked(failure.test), run_.commit);
    facts.rerun_job =
        job_for({.kind = JobKind::rerun, .request = request, .needed = false, .shares_result = !run_.commit.empty()});
    wait_for(facts.rerun_job);
  }
}

std::optional<Id> JobPlanner::job_for(const WantedJob& wanted) {
  const auto [planned, is_new] = planned_.try_emplace(wanted.request);
  std::optional<Id>& job = planned->second;
  if (!is_new) return job;

  const Time fresh_after = wanted.shares_result && !afresh_ ? Time::now() - SharedReplays::kSharedFor : Time{INT64_MAX};
  job = store::find_job(db_, project_, wanted.request, fresh_after);
  if (!job && has_room())
    job = store::add_job(db_, project_, wanted.kind, lane_of(wanted.kind, wanted.request), wanted.request);
  if (!job && (wanted.needed || afresh_))
    throw Unavailable(fmt::format("the replay queue is full ({} jobs)", JobQueue::kMostUnfinished));
  return job;
}

void JobPlanner::wait_for(std::optional<Id> job) {
  if (job && awaited_.insert(*job).second) store::add_wait(db_, {run_.id, *job});
}

bool JobPlanner::has_room() {
  if (!unfinished_) unfinished_ = store::count_unfinished_jobs(db_, project_);
  return (*unfinished_)++ < JobQueue::kMostUnfinished;
}

void replay_again(App& app, std::string_view project, Id finding) {
  ProjectSnapshot snapshot(app, project);
  FailureFacts facts = snapshot.failure(finding);
  const auto stored = store::FailureReader().read(snapshot.db(), finding);
  const Failure* failure = std::get_if<Failure>(&stored);
  if (!failure) throw InputError("retention has dropped this failure's text, so it cannot be replayed");
  const std::string request = assess(*failure).replay_request;
  app.store().write([&](store::Db& db) {
    JobPlanner(db, snapshot.project().id, snapshot.settings(), snapshot.run(facts.run), true)
        .plan(*failure, request, facts);
    if (!facts.replay_job && !facts.rerun_job) {
      throw InputError(
          "there is nothing to replay: the failure names no op that opflake knows, and the project has no runner for "
          "it");
    }
    store::set_jobs(db, facts);
  });
  app.notice_work();
}

}  // namespace opflake::app
