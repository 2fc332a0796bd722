#include <stdexcept>

#include "server/cli/command.hpp"

namespace opflake::cli {
namespace {

class ServeCommand : public Command {
 public:
  std::vector<Option> options() override { return {}; }
  int run() override { throw std::runtime_error("serve is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace opflake::cli
