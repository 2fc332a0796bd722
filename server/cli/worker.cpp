#include "server/cli/settings.hpp"
#include "server/fleet/fleet.hpp"

namespace opflake::cli {
namespace {

class WorkerCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        settings_.nats_option(),
        settings_.file_option(),
        settings_.data_option(),
        settings_.workers_option(),
        settings_.log_option(),
        {"--name NAME", "How cells name this worker (default: HOST:PID)", &worker_.name, false, "OPFLAKE_WORKER_NAME"},
        {"--url URL", "The daemon, for cases too large for a NATS message", &worker_.daemon_url, false, "OPFLAKE_URL"},
        {"--token TOKEN", "A worker token; prefer the variable, which ps hides", &worker_.token, false,
         "OPFLAKE_TOKEN"},
    };
  }

  int run() override {
    const Config config = settings_.load();
    begin_service(config);
    const auto running = fleet::work(config, worker_);
    wait_for_stop();
    return 0;
  }

 private:
  Settings settings_;
  fleet::WorkerOptions worker_;
};

}  // namespace

std::unique_ptr<Command> worker_command() { return std::make_unique<WorkerCommand>(); }

}  // namespace opflake::cli
