#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <vector>

#include "storage/sqlite/jobs.hpp"
#include "storage/sqlite/store.hpp"

namespace opflake::app {

/// Hands the job table's unfinished rows to workers. Who holds a job is kept only in memory, so after a restart
/// every unfinished job is handed out again.
class JobQueue {
 public:
  static constexpr std::int64_t kMostUnfinished = 10'000;  // of one project

  JobQueue(store::Store& store, std::function<void()> on_finished);

  /// Waits for a job of one of the lanes; nothing once stopped. It is a long one only while fewer than `most_long` are
  /// taken. Lanes take turns, but for bisection, which gets what is left. In a lane projects take turns, and in a
  /// project the newest and the oldest job, so that a backlog neither holds up new work nor is left behind.
  std::optional<Job> take(const std::stop_token& stop, std::vector<JobLane> lanes, int most_long = INT32_MAX);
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
  struct LaneState {
    std::int64_t last_turn = 0;
    Id last_project = 0;
    std::map<Id, bool> newest_next;  // by project
  };

  // These need the lock.
  std::optional<Job> next_in(JobLane lane);
  void note_taken(const Job& job);
  void forget(Id job);

  store::Store& store_;
  std::function<void()> on_finished_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Id> taken_;
  std::set<Id> long_taken_;
  std::map<JobLane, LaneState> lanes_;
  std::int64_t turns_ = 0;
  std::int64_t finished_ = 0;
};

}  // namespace opflake::app
