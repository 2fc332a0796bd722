#include "tests/fleet/rig.hpp"

#include <fmt/format.h>

#include "tests/support/probes.hpp"

namespace opflake::test {

NatsServer::NatsServer(std::vector<std::string> arguments) : arguments_(std::move(arguments)) { start(); }

void NatsServer::start() {
  // Debian keeps it off a user's PATH.
  const std::string program =
      std::filesystem::exists("/usr/sbin/nats-server") ? "/usr/sbin/nats-server" : "nats-server";
  std::vector<std::string> argv{program, "-a", "127.0.0.1", "-p", port_, "-sd", store_.emplace().path()};
  argv.insert(argv.end(), arguments_.begin(), arguments_.end());
  port_ = server_.emplace(Launch{.argv = argv}).await_line("client connections on 127.0.0.1:");
  server_->await("Server is ready");
}

Rig::Rig(const std::string& config)
    : daemon({.config = "[nats]\nlease_seconds = 4\nunavailable_after_seconds = 4\n" + config,
              .arguments = {"--nats", nats.url(), "--workers", "0"}}),
      worker_token(daemon.post("/api/v1/tokens", R"({"name": "fleet", "scope": "worker"})").at("token").as_string()) {}

std::unique_ptr<Service> Rig::worker(const std::string& name, const WorkerSetup& setup) {
  std::vector<std::string> argv = setup.wrapper;
  argv.insert(argv.end(), {opflake_path(), "worker", "--nats", nats.url(), "--name", name, "--workers",
                           std::to_string(setup.slots), "--data", folder.path() / name, "--config",
                           folder.write(name + ".toml", "log_level = 'debug'\n" + setup.config)});
  auto worker = std::make_unique<Service>(
      Launch{.argv = argv,
             .environment = {{"OPFLAKE_URL", daemon.url()}, {"OPFLAKE_TOKEN", setup.token.value_or(worker_token)}}});
  worker->await(": connected");
  return worker;
}

void Rig::await_workers(std::size_t count) const {
  wait_until("the workers to be listed", [&] { return daemon.items("/api/v1/workers").size() == count; });
}

json::value Rig::finding_of(const json::value& run) const {
  const std::string id = json::print(run.at("id"));
  wait_until("the run's jobs", [&] { return daemon.get("runs/" + id).at("pending") == 0; });
  return daemon.items("findings?run=" + id).at(0);
}

std::string stalling_probe(const TempDir& folder) {
  return fmt::format("probes.paths = ['{}']", faulty_probe(folder, {"SIGSTOP"}).string());
}

}  // namespace opflake::test
