#include <stdexcept>

#include "server/cli/command.hpp"

namespace opflake::cli {
namespace {

class GateCommand : public Command {
 public:
  std::vector<Option> options() override { return {}; }
  int run() override { throw std::runtime_error("gate is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> gate_command() { return std::make_unique<GateCommand>(); }

}  // namespace opflake::cli
