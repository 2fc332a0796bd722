#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/app/config.hpp"
#include "server/cli/command.hpp"

namespace opflake::cli {

/// The options of the commands that read the configuration: a flag wins over its variable, and that over the file.
struct Settings {
  std::string file;
  std::string data;
  std::string listen;
  std::string nats;
  std::string log_level;
  std::optional<int> workers;

  Option file_option() { return {"--config FILE", "The configuration file", &file, false, "OPFLAKE_CONFIG"}; }
  Option data_option() {
    return {"--data DIR", "The data folder (default: opflake-data)", &data, false, "OPFLAKE_DATA"};
  }
  Option listen_option() {
    return {"--listen HOST:PORT", "Where to listen (default: 127.0.0.1:8470)", &listen, false, "OPFLAKE_LISTEN"};
  }
  Option nats_option() {
    return {"--nats URL", "The URL of a NATS server with JetStream", &nats, false, "OPFLAKE_NATS"};
  }
  Option log_option() {
    return {"--log-level LEVEL", "debug, info (default), warn, error or off", &log_level, false, "OPFLAKE_LOG_LEVEL"};
  }
  Option workers_option() {
    return {"--workers N", "Jobs that this host runs at once (default: 2)", &workers, false, "OPFLAKE_WORKERS"};
  }

  Config load() const;
};

/// Prepares the process to run as a service; call it before any thread starts.
void begin_service(const Config& config);

/// Returns at SIGTERM or SIGINT.
void wait_for_stop();

}  // namespace opflake::cli
