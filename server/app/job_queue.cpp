#include "server/app/job_queue.hpp"

#include <algorithm>

namespace opflake::app {

JobQueue::JobQueue(store::Store& store, std::function<void()> on_finished)
    : store_(store), on_finished_(std::move(on_finished)) {}

std::optional<Job> JobQueue::take(const std::stop_token& stop, std::optional<JobKind> kind) {
  std::unique_lock lock(mutex_);
  std::optional<Job> job;
  changed_.wait(lock, stop, [&] {
    if (!stop.stop_requested()) job = store::next_job(*store_.read(), taken_, newest_next_, kind);
    return job.has_value();
  });
  if (job) {
    taken_.push_back(job->id);
    newest_next_ = !newest_next_;
  }
  return job;
}

std::optional<Job> JobQueue::take(Id id) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(taken_, id) > 0) return std::nullopt;
  std::optional<Job> job = store::unfinished_job(*store_.read(), id);
  if (job) taken_.push_back(id);
  return job;
}

void JobQueue::finish(Id job, const JobOutcome& outcome) {
  bool first = false;
  store_.write([&](store::Db& db) { first = store::finish_job(db, job, outcome); });
  {
    const std::scoped_lock lock(mutex_);
    std::erase(taken_, job);
    finished_ += first;
  }
  on_finished_();
}

void JobQueue::release(Id job) {
  const std::scoped_lock lock(mutex_);
  std::erase(taken_, job);
  changed_.notify_all();
}

void JobQueue::wake() {
  const std::scoped_lock lock(mutex_);
  changed_.notify_all();
}

JobQueue::Load JobQueue::load() {
  const std::scoped_lock lock(mutex_);
  const std::int64_t unfinished = store::count_unfinished_jobs(*store_.read());
  const std::int64_t running = std::min<std::int64_t>(std::ssize(taken_), unfinished);
  return {unfinished - running, running, finished_};
}

}  // namespace opflake::app
