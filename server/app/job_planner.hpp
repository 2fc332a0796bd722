#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "server/app/app.hpp"
#include "storage/model/failure_facts.hpp"

namespace opflake::app {

/// Queues the jobs of one run's failures within a transaction, sharing them where it can.
class JobPlanner {
 public:
  /// With `afresh`, no finished job is shared.
  JobPlanner(store::Db& db, Id project, const ProjectConfig& settings, const Run& run, bool afresh)
      : db_(db), project_(project), settings_(settings), run_(run), afresh_(afresh) {}

  /// Sets the jobs in `facts`. Throws Unavailable if the queue has no room for one that is needed. The run does not
  /// wait for `judged_with`, whose result is in the verdict already.
  void plan(const Failure& failure, const std::string& replay_request, FailureFacts& facts,
            std::optional<Id> judged_with = {});

 private:
  struct WantedJob {
    JobKind kind;
    const std::string& request;
    bool needed;
    bool shares_result;
  };
  std::optional<Id> job_for(const WantedJob& wanted);
  bool has_room();
  void wait_for(std::optional<Id> job);

  store::Db& db_;
  Id project_;
  const ProjectConfig& settings_;
  const Run& run_;
  bool afresh_;
  int reruns_ = 0;
  std::optional<std::int64_t> unfinished_;
  std::unordered_map<std::string, std::optional<Id>> planned_;
  std::set<Id> awaited_;
};

/// Queues a stored finding's replay and rerun afresh. Throws InputError if it has neither.
void replay_again(App& app, std::string_view project, Id finding);

}  // namespace opflake::app
