#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <string>

#include "server/app/app.hpp"
#include "server/fleet/consumer.hpp"
#include "server/fleet/dispatched_job.hpp"
#include "server/fleet/live_workers.hpp"

namespace opflake::fleet {

/// Runs the daemon's jobs on the fleet, for as long as this object lives. The job table is the truth: twice a second
/// the broker's queues are compared with the jobs in flight and put right, which is all that recovery takes, whichever
/// of the daemon, the broker and the workers was lost.
class Dispatcher {
 public:
  /// Sets the app's `workers` and `blobs`.
  explicit Dispatcher(app::App& app);

 private:
  void tend();
  void feed(const std::vector<JobLane>& lanes, const std::stop_token& stop);
  void collect(const std::stop_token& stop);

  void accept(TaskAnswer answer);
  std::string text_of_task(const std::string& hash);

  // These need the lock.
  void reconcile(Connection& connection);
  void reroute_if_stranded(DispatchedJob& dispatched, Connection& connection);
  void plan(DispatchedJob& dispatched);
  bool has_room_in(const std::vector<JobLane>& lanes) const;
  bool may_post(const DispatchedJob& dispatched, const Task& task) const;
  DispatchedJob& admit(Job&& job);
  DispatchedJob* find_dispatched(Id job);
  void finish_if_answered(Id job);

  app::App& app_;
  std::chrono::seconds lease_;
  std::chrono::seconds patience_;
  Broker broker_;
  std::shared_ptr<Connection> declared_;  // the connection over which the streams were set up
  LiveWorkers live_workers_;

  std::mutex mutex_;
  std::condition_variable_any room_;
  std::vector<WorkerClass> classes_;  // none while jobs must wait
  std::map<Id, DispatchedJob> dispatched_;
  std::vector<Id> long_jobs_;  // in the order in which they got their turn

  std::deque<Background> threads_;
};

}  // namespace opflake::fleet
