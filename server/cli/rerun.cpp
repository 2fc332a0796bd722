#include <stdexcept>

#include "server/cli/command.hpp"

namespace opflake::cli {
namespace {

class RerunCommand : public Command {
 public:
  std::vector<Option> options() override { return {}; }
  int run() override { throw std::runtime_error("rerun is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> rerun_command() { return std::make_unique<RerunCommand>(); }

}  // namespace opflake::cli
