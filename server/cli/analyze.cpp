#include <stdexcept>

#include "server/cli/command.hpp"

namespace opflake::cli {
namespace {

class AnalyzeCommand : public Command {
 public:
  std::vector<Option> options() override { return {}; }
  int run() override { throw std::runtime_error("analyze is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> analyze_command() { return std::make_unique<AnalyzeCommand>(); }

}  // namespace opflake::cli
