#include <stdexcept>

#include "server/cli/command.hpp"

namespace opflake::cli {
namespace {

class DoctorCommand : public Command {
 public:
  std::vector<Option> options() override { return {}; }
  int run() override { throw std::runtime_error("doctor is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace opflake::cli
