#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace opflake::cli {

struct Option {
  std::string name;  // "--json", "--trials N", or "FILE" for a positional argument
  std::string help;
  // A list option takes comma-separated values, or one at a time if its name ends in "..."; a positional list takes the
  // remaining words as they are.
  std::variant<bool*, int*, std::optional<int>*, std::string*, std::vector<std::string>*> target;
  bool required = false;
  std::string variable;  // of the environment, read when the option is absent
};

/// A subcommand. It describes its options as data, which keeps the parser's large header in one file.
class Command {
 public:
  virtual ~Command() = default;
  virtual std::vector<Option> options() = 0;

  /// The exit status. An InputError becomes status 2, and any other exception status 1.
  virtual int run() = 0;
};

struct CommandRow {
  std::string_view name;
  std::string_view help;
  std::unique_ptr<Command> (*make)();
};

/// Runs the command that the words name, and returns the exit status.
int dispatch(std::span<const CommandRow> commands, std::vector<std::string> words);

}  // namespace opflake::cli
