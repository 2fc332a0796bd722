#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "storage/sqlite/jobs.hpp"
#include "storage/sqlite/store.hpp"

namespace opflake::app {

/// Hands the job table's unfinished rows to workers. Who holds a job is kept only in memory, so after a restart
/// every unfinished job is handed out again.
class JobQueue {
 public:
  static constexpr std::int64_t kMostUnfinished = 10'000;

  JobQueue(store::Store& store, std::function<void()> on_finished);

  /// Waits for a job; nothing once stopped. The newest and the oldest take turns, so that a backlog neither holds up
  /// new work nor is left behind.
  std::optional<Job> take(const std::stop_token& stop, std::optional<JobKind> kind = {});

  /// Takes that job, unless it is finished or taken.
  std::optional<Job> take(Id id);

  /// Stores the outcome, unless the job has one already. The job need not have been taken since the last start.
  void finish(Id job, const JobOutcome& outcome);

  /// Puts a taken job back.
  void release(Id job);

  /// Says that jobs were added.
  void wake();

  struct Load {
    std::int64_t queued = 0;
    std::int64_t running = 0;
    std::int64_t finished = 0;  // since the start
  };
  Load load();

 private:
  store::Store& store_;
  std::function<void()> on_finished_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Id> taken_;
  bool newest_next_ = false;
  std::int64_t finished_ = 0;
};

}  // namespace opflake::app
