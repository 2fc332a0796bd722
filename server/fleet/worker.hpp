#pragma once

#include <deque>
#include <list>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "server/app/app.hpp"
#include "server/fleet/consumer.hpp"
#include "server/replay/pool.hpp"

namespace opflake::fleet {

/// Announces this host to the fleet and runs the tasks of its class, for as long as this object lives. A task holds a
/// case or a test's name and nothing else; what runs, and where, comes from `config`.
class RemoteWorker {
 public:
  RemoteWorker(Config config, WorkerStatus status, app::BlobExchange blobs);
  /// Hands the tasks under way back.
  ~RemoteWorker() { stopping_.request_stop(); }

 private:
  class Lease;

  void beat();
  void serve(const std::stop_token& stop);
  void handle(const LeasedMessage& leased, replay::Pool& pool, const std::stop_token& stop);
  JobOutcome run(const LeasedMessage& leased, replay::Pool& pool, const std::stop_token& stop);
  void answer(const std::string& key, JobOutcome outcome, const std::stop_token& stop);

  Config config_;
  WorkerStatus status_;
  app::BlobExchange blobs_;
  std::string key_;
  Broker broker_;

  std::mutex turn_;  // to take a task
  Consumer tasks_;
  std::shared_mutex host_;  // shared by the tasks under way

  std::mutex leases_mutex_;
  std::list<const LeasedMessage*> leases_;

  std::stop_source stopping_;  // stops all slots at once, since one may be waiting for another
  Background heartbeat_;
  std::deque<Background> slots_;
};

}  // namespace opflake::fleet
