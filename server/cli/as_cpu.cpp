#include <stdexcept>

#include "server/cli/command.hpp"

namespace opflake::cli {
namespace {

class AsCpuCommand : public Command {
 public:
  std::vector<Option> options() override { return {}; }
  int run() override { throw std::runtime_error("as-cpu is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> as_cpu_command() { return std::make_unique<AsCpuCommand>(); }

}  // namespace opflake::cli
