#include <vector>

#include "server/cli/command.hpp"

namespace opflake::cli {

// Each is defined in the file of its name.

namespace {

std::vector<CommandRow> command_table() {
  std::vector<CommandRow> table;
  return table;
}

}  // namespace
}  // namespace opflake::cli

int main(int argc, char** argv) { return opflake::cli::dispatch(opflake::cli::command_table(), argc, argv); }
