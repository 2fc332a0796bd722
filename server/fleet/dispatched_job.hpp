#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/fleet/messages.hpp"
#include "server/fleet/routing.hpp"

namespace opflake::fleet {

struct Task {
  TaskKey key;
  std::string text;
};

/// A job on its way through the fleet: the tasks that it was cut into, and the answers so far. Pure.
class DispatchedJob {
 public:
  explicit DispatchedJob(Job job) : job_(std::move(job)) {}

  const Job& job() const { return job_; }
  bool is_planned() const { return !tasks_.empty() || refusal_; }

  /// Cuts the job into tasks for these classes. An answer that it has already still counts if its task is among them.
  void plan(const std::vector<WorkerClass>& classes);

  /// The first answer for a key stands.
  void record(TaskAnswer answer);

  /// Says that a task was under way when the last worker of its class went.
  void count_loss();

  std::vector<const Task*> unanswered() const;
  int unanswered_in(const std::string& queue) const;

  /// Nothing while a task is unanswered.
  std::optional<JobOutcome> outcome() const;

 private:
  void add_task(const std::string& queue, const Job& part);
  void plan_replay(const std::vector<WorkerClass>& classes);

  Job job_;
  std::vector<Task> tasks_;
  std::map<std::string, JobOutcome> answers_;
  std::optional<std::string> refusal_;
  int losses_ = 0;
};

}  // namespace opflake::fleet
