#include <stdexcept>

#include "server/cli/command.hpp"

namespace opflake::cli {
namespace {

class WorkerCommand : public Command {
 public:
  std::vector<Option> options() override { return {}; }
  int run() override { throw std::runtime_error("worker is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> worker_command() { return std::make_unique<WorkerCommand>(); }

}  // namespace opflake::cli
