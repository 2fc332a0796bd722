#include <stdexcept>

#include "server/cli/command.hpp"

namespace opflake::cli {
namespace {

class UploadCommand : public Command {
 public:
  std::vector<Option> options() override { return {}; }
  int run() override { throw std::runtime_error("upload is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> upload_command() { return std::make_unique<UploadCommand>(); }

}  // namespace opflake::cli
