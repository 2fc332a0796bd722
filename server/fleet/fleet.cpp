#include "server/fleet/fleet.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "server/app/local_workers.hpp"
#include "server/fleet/daemon_client.hpp"
#include "server/fleet/dispatcher.hpp"
#include "server/fleet/worker.hpp"

namespace opflake::fleet {
namespace {

struct DaemonSide {
  explicit DaemonSide(app::App& app) : dispatcher(app) {
    if (app.config().workers > 0) own_host.emplace(app.config(), app::describe_host(app.config()), *app.blobs);
  }

  Dispatcher dispatcher;
  std::optional<RemoteWorker> own_host;
};

}  // namespace

std::shared_ptr<void> dispatch(app::App& app) { return std::make_shared<DaemonSide>(app); }

std::shared_ptr<void> work(const Config& config, const WorkerOptions& options) {
  if (config.nats.url.empty()) throw InputError("a worker needs --nats URL, or nats.url in the configuration");
  if (config.workers == 0) throw InputError("a worker needs --workers of at least 1");
  WorkerStatus status = app::describe_host(config);
  status.host = options.name.empty() ? fmt::format("{}:{}", status.host, ::getpid()) : options.name;
  status.remote = true;
  auto worker = std::make_shared<RemoteWorker>(config, status, blobs_over_http(options.daemon_url, options.token));
  spdlog::info("worker {} serves queue {}, {} at a time", status.host, queue_of(status), status.slots);
  if (options.daemon_url.empty() || options.token.empty())
    spdlog::warn("without OPFLAKE_URL and OPFLAKE_TOKEN, cases too large for a NATS message cannot be run here");
  return worker;
}

std::string check_broker(const NatsConfig& config) {
  const std::shared_ptr<Connection> connection = Broker(config).connect();
  try {
    return fmt::format("connected; workers present: {}", connection->keys(kWorkers).size());
  } catch (const Unavailable& error) {
    throw Unavailable(fmt::format("connected, but JetStream is off or no daemon uses this broker ({})", error.what()));
  }
}

}  // namespace opflake::fleet
