#include "tests/fleet/rig.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <csignal>

namespace opflake::test {

Service::Service(Launch launch) {
  const Descriptor log(checked(::open(folder_.write("output", "").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), "open"));
  launch.descriptors = {{1, log.get()}, {2, log.get()}};
  child_.emplace(launch);
}

Service::~Service() {
  if (!testing::Test::HasFailure() && std::uncaught_exceptions() == 0) return;
  const std::string log = output();
  fmt::print("A service's output ends:\n{}\n", log.substr(log.size() - std::min<std::size_t>(log.size(), 3000)));
}

std::string Service::output() const { return read_file(folder_.path() / "output"); }

int Service::count(std::string_view text) const {
  const std::string log = output();
  int found = 0;
  for (std::size_t at = log.find(text); at != std::string::npos; at = log.find(text, at + 1)) ++found;
  return found;
}

void Service::await(const std::string& text, int times) {
  wait_until(text, [&] {
    if (child_->wait_until({})) throw std::runtime_error("the service ended");
    return count(text) >= times;
  });
}

Exit Service::stop() {
  child_->signal(SIGTERM);
  child_->wait_until(after(std::chrono::minutes(2)));
  return child_->kill();
}

NatsServer::NatsServer(std::vector<std::string> arguments) : arguments_(std::move(arguments)) { start(); }

void NatsServer::start() {
  // Debian keeps it off a user's PATH.
  const std::string program =
      std::filesystem::exists("/usr/sbin/nats-server") ? "/usr/sbin/nats-server" : "nats-server";
  std::vector<std::string> argv{program, "-a", "127.0.0.1", "-p", port_, "-sd", store_.emplace().path()};
  argv.insert(argv.end(), arguments_.begin(), arguments_.end());
  server_.emplace(Launch{.argv = argv}).await("Server is ready");
  const std::string_view mark = "client connections on 127.0.0.1:";
  const std::string log = server_->output();
  port_ = std::to_string(std::stoi(log.substr(log.find(mark) + mark.size())));
}

Rig::Rig(const std::string& config)
    : daemon({.config = "[nats]\nlease_seconds = 4\nunavailable_after_seconds = 4\n" + config,
              .arguments = {"--nats", nats.url(), "--workers", "0"}}),
      worker_token(daemon.post("/api/v1/tokens", R"({"name": "fleet", "scope": "worker"})").at("token").as_string()) {}

std::unique_ptr<Service> Rig::worker(const std::string& name, const WorkerSetup& setup) {
  std::vector<std::string> argv = setup.wrapper;
  argv.insert(argv.end(),
              {opflake_path(), "worker", "--nats", nats.url(), "--name", name, "--workers", std::to_string(setup.slots),
               "--config", folder.write(name + ".toml", "log_level = 'debug'\n" + setup.config)});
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
  const auto script = folder.write("probe", fmt::format(R"(#!/bin/sh
mkdir "$0.$PPID" 2>/dev/null && exec '{}/bin/opflake-probe' "$@"
while kill -0 $PPID 2>/dev/null; do sleep 0.2; done
)",
                                                        install_root().string()));
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  return fmt::format("probes.paths = ['{}']", script.string());
}

}  // namespace opflake::test
