#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/daemon.hpp"

namespace opflake::test {

/// A real nats-server with JetStream, on a free port of loopback.
class NatsServer {
 public:
  explicit NatsServer(std::vector<std::string> arguments = {"-js"});

  /// On the port that it had, and with nothing that it stored.
  void start();
  void kill() { server_.reset(); }

  const std::string& port() const { return port_; }
  std::string url() const { return "nats://127.0.0.1:" + port_; }

 private:
  std::vector<std::string> arguments_;
  std::string port_ = "-1";
  std::optional<TempDir> store_;
  std::optional<Service> server_;
};

struct WorkerSetup {
  std::string config;                // TOML
  std::vector<std::string> wrapper;  // a command that runs it
  std::optional<std::string> token;  // by default a worker token
  int slots = 1;
};

/// A broker, and a daemon with short waits and no workers of its own.
struct Rig {
  explicit Rig(const std::string& config = "");

  /// Returns once it has announced itself.
  std::unique_ptr<Service> worker(const std::string& name, const WorkerSetup& setup = {});
  void await_workers(std::size_t count) const;

  /// Uploads a report of one failure, and returns its run.
  json::value submit(const std::string& report) const { return daemon.upload(report); }
  /// The run's finding, once its jobs have finished.
  json::value finding_of(const json::value& run) const;

  NatsServer nats;
  Daemon daemon;
  std::string worker_token;
  TempDir folder;
};

/// A configuration whose probe answers when a worker starts, and then holds up each job for as long as the worker
/// lives: a long job that costs no CPU.
std::string stalling_probe(const TempDir& folder);

}  // namespace opflake::test
