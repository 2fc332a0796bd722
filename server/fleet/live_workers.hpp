#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "server/fleet/broker.hpp"
#include "server/fleet/routing.hpp"
#include "server/system/process.hpp"

namespace opflake::fleet {

/// The workers that have announced themselves lately. Safe for any thread.
class LiveWorkers {
 public:
  /// The broker forgets a worker after `patience`.
  explicit LiveWorkers(std::chrono::seconds patience) : patience_(patience) {}

  void refresh(Connection& connection);

  /// Says that the broker is out of reach. Once it is back, the workers have the whole wait to return.
  void lose_contact();

  /// None for a moment after the first worker appears, so that a fleet which starts together is seen whole.
  std::vector<WorkerClass> classes() const;

  std::vector<WorkerStatus> workers() const;

 private:
  std::chrono::seconds patience_;
  mutable std::mutex mutex_;
  std::map<std::string, std::optional<WorkerStatus>> members_;  // nothing for one that cannot be read
  std::vector<WorkerClass> classes_;
  bool in_contact_ = false;
  Deadline keep_all_until_;
  Deadline gathered_at_;
};

}  // namespace opflake::fleet
