#include "server/cli/settings.hpp"

#include <malloc.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <csignal>

#include "storage/model/errors.hpp"

namespace opflake::cli {
namespace {

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

}  // namespace

Config Settings::load() const {
  Config config = load_config(file);
  if (!data.empty()) config.data = data;
  if (!listen.empty()) config.listen = listen;
  if (!log_level.empty()) config.log_level = log_level;
  if (!nats.empty()) config.nats.url = nats;
  config.workers = workers.value_or(config.workers);
  if (config.workers < 0 || config.workers > 1024) throw InputError("workers must be from 0 to 1024");
  return config;
}

void begin_service(const Config& config) {
  const spdlog::level::level_enum level = spdlog::level::from_str(config.log_level);
  if (level == spdlog::level::off && config.log_level != "off")
    throw InputError("log_level must be debug, info, warn, error or off");
  spdlog::set_default_logger(spdlog::stderr_logger_mt("opflake"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(level);

  const sigset_t signals = stop_signals();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  // A file size limit is then an error of one write, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  ::umask(S_IRWXG | S_IRWXO);
  // An arena for each thread would hold on to what each one's largest upload needed.
  ::mallopt(M_ARENA_MAX, 2);
}

void wait_for_stop() {
  const sigset_t signals = stop_signals();
  int received = 0;
  ::sigwait(&signals, &received);
  spdlog::info("stopping");
}

}  // namespace opflake::cli
