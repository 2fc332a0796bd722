#pragma once

#include <deque>
#include <stop_token>

#include "server/app/app.hpp"
#include "server/replay/pool.hpp"

namespace opflake::app {

replay::PoolOptions pool_options(const Config& config);

/// What this host offers under a configuration.
WorkerStatus describe_host(const Config& config);

/// Runs a job on this host. One that cannot be run is set aside with the reason; Unavailable means that it was
/// stopped, and should be run again.
JobOutcome execute(const Job& job, replay::Pool& pool, const Config& config, const std::stop_token& stop);

/// Runs the daemon's jobs on its own host, for as long as this object lives.
class LocalWorkers {
 public:
  explicit LocalWorkers(App& app);

 private:
  std::deque<Background> threads_;
};

}  // namespace opflake::app
