#include "server/fleet/dispatched_job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/replay/merge.hpp"
#include "storage/json/replay.hpp"

namespace opflake::fleet {

void DispatchedJob::plan(const std::vector<WorkerClass>& classes) try {
  tasks_.clear();
  if (job_.kind == JobKind::replay) return plan_replay(classes);
  const std::optional<std::string> queue = route_rerun(classes, job_.project);
  if (!queue) throw InputError(fmt::format("no connected worker has a runner for {}", job_.project));
  add_task(*queue, job_);
} catch (const InputError& error) {
  refusal_ = error.what();
}

void DispatchedJob::plan_replay(const std::vector<WorkerClass>& classes) {
  auto request = json::from_text<ReplayRequest>(job_.request);
  const auto routes = route_replay(classes, request.isas.empty() ? default_levels(classes) : request.isas);
  if (routes.size() == 1) return add_task(routes.begin()->first, job_);
  for (const auto& [queue, levels] : routes) {
    request.isas = levels;
    add_task(queue, {job_.id, job_.project, job_.kind, json::to_text(request)});
  }
}

void DispatchedJob::add_task(const std::string& queue, const Job& part) {
  std::string text = task_text(part);
  tasks_.push_back({{queue, job_.id, hash_of(text)}, std::move(text)});
}

void DispatchedJob::record(TaskAnswer answer) {
  answers_.try_emplace(std::move(answer.key), std::move(answer.outcome));
}

void DispatchedJob::count_loss() {
  if (++losses_ >= kMostAttempts) refusal_ = lost_workers_reason();
}

std::vector<const Task*> DispatchedJob::unanswered() const {
  std::vector<const Task*> open;
  for (const Task& task : tasks_) {
    if (!answers_.contains(task.key.text())) open.push_back(&task);
  }
  return open;
}

int DispatchedJob::unanswered_in(const std::string& queue) const {
  return std::ranges::count_if(tasks_, [&](const Task& task) {
    return task.key.queue == queue && (answers_.empty() || !answers_.contains(task.key.text()));
  });
}

std::optional<JobOutcome> DispatchedJob::outcome() const try {
  if (refusal_) return JobOutcome{.error = *refusal_};
  if (tasks_.empty() || !unanswered().empty()) return std::nullopt;
  std::vector<std::string> results;
  for (const Task& task : tasks_) {
    const JobOutcome& answer = answers_.at(task.key.text());
    // A verdict from the other parts alone could call harmless what this part would have shown.
    if (!answer.error.empty() || job_.kind != JobKind::replay) return answer;
    results.push_back(answer.result);
  }
  return JobOutcome{.result = replay::merge_jobs(results)};
} catch (const InputError& error) {
  return JobOutcome{.error = fmt::format("a worker's result cannot be read: {}", error.what())};
}

}  // namespace opflake::fleet
