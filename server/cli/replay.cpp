#include <stdexcept>

#include "server/cli/command.hpp"

namespace opflake::cli {
namespace {

class ReplayCommand : public Command {
 public:
  std::vector<Option> options() override { return {}; }
  int run() override { throw std::runtime_error("replay is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> replay_command() { return std::make_unique<ReplayCommand>(); }

}  // namespace opflake::cli
