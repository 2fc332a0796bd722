#include <stdexcept>

#include "server/cli/command.hpp"

namespace opflake::cli {
namespace {

class BackupCommand : public Command {
 public:
  std::vector<Option> options() override { return {}; }
  int run() override { throw std::runtime_error("backup is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> backup_command() { return std::make_unique<BackupCommand>(); }

}  // namespace opflake::cli
