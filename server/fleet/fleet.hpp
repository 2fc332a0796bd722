#pragma once

#include <memory>
#include <string>

#include "server/app/app.hpp"

/// Jobs on other hosts, over NATS JetStream. `dispatch` and `work` start threads that run for as long as their result
/// lives, whether or not the broker is up yet, and throw InputError for settings that could never work.
namespace opflake::fleet {

/// Sends the daemon's jobs to the fleet. Unless the configuration has no workers, its own host is one of them.
std::shared_ptr<void> dispatch(app::App& app);

struct WorkerOptions {
  std::string name;  // empty: HOST:PID
  std::string daemon_url;
  std::string token;
};

/// Works for a daemon on another host.
std::shared_ptr<void> work(const Config& config, const WorkerOptions& options);

/// Says how many workers the broker knows of. Throws with the reason if a worker could not join.
std::string check_broker(const NatsConfig& config);

}  // namespace opflake::fleet
