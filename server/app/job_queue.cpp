#include "server/app/job_queue.hpp"

#include <algorithm>

namespace opflake::app {

JobQueue::JobQueue(store::Store& store, std::function<void()> on_finished)
    : store_(store), on_finished_(std::move(on_finished)) {}

std::optional<Job> JobQueue::take(const std::stop_token& stop, std::vector<JobLane> lanes, int most_long) {
  std::unique_lock lock(mutex_);
  std::optional<Job> job;
  changed_.wait(lock, stop, [&] {
    std::ranges::sort(lanes, {},
                      [&](JobLane lane) { return std::pair(lane == JobLane::bisect, lanes_[lane].last_turn); });
    for (const JobLane lane : lanes) {
      const bool has_room = lane == JobLane::replay || std::ssize(long_taken_) < most_long;
      if (!job && has_room && !stop.stop_requested()) job = next_in(lane);
    }
    return job.has_value();
  });
  if (job) note_taken(*job);
  return job;
}

std::optional<Job> JobQueue::next_in(JobLane lane) {
  const auto db = store_.read();
  LaneState& state = lanes_[lane];
  // From the project after the last one served to the end, and then from the beginning.
  for (const auto& [after, last] : {std::pair<Id, Id>(state.last_project, INT64_MAX), {0, state.last_project}}) {
    for (auto project = store::next_project_in(*db, lane, after); project && *project <= last;
         project = store::next_project_in(*db, lane, *project)) {
      bool& newest = state.newest_next[*project];
      std::optional<Job> job = store::next_job(*db, lane, *project, taken_, newest);
      if (!job) continue;
      newest = !newest;
      state.last_project = *project;
      state.last_turn = ++turns_;
      return job;
    }
  }
  return std::nullopt;
}

void JobQueue::note_taken(const Job& job) {
  taken_.push_back(job.id);
  if (job.is_long()) long_taken_.insert(job.id);
}

void JobQueue::forget(Id job) {
  std::erase(taken_, job);
  if (long_taken_.erase(job) > 0) changed_.notify_all();
}

std::optional<Job> JobQueue::take(Id id) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(taken_, id) > 0) return std::nullopt;
  std::optional<Job> job = store::unfinished_job(*store_.read(), id);
  if (job) note_taken(*job);
  return job;
}

void JobQueue::finish(Id job, const JobOutcome& outcome) {
  bool first = false;
  store_.write([&](store::Db& db) { first = store::finish_job(db, job, outcome); });
  {
    const std::scoped_lock lock(mutex_);
    forget(job);
    finished_ += first;
  }
  on_finished_();
}

void JobQueue::release(Id job) {
  const std::scoped_lock lock(mutex_);
  forget(job);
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
