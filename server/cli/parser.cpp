#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <type_traits>

#include "server/cli/command.hpp"
#include "storage/model/errors.hpp"

namespace opflake::cli {
namespace {

constexpr int kRefused = 2;

void add_option(CLI::App& parser, const Option& option) {
  CLI::Option* added = std::visit(
      [&]<class Target>(Target* target) {
        if constexpr (std::is_same_v<Target, bool>) {
          return parser.add_flag(option.name, *target, option.help);
        } else {
          return parser.add_option(option.name, *target, option.help);
        }
      },
      option.target);
  if (std::holds_alternative<std::vector<std::string>*>(option.target) && option.name.starts_with('-')) {
    added->delimiter(',')->allow_extra_args(false);
  }
  added->required(option.required)->envname(option.variable);
}

}  // namespace

int dispatch(std::span<const CommandRow> commands, int argc, char** argv) {
  CLI::App parser("Says why a numerical op test failed: the change, the CPU, the tolerance or chance.", "opflake");
  parser.set_version_flag("--version", OPFLAKE_VERSION);
  parser.require_subcommand(1);
  for (const CommandRow& row : commands) {
    CLI::App* subcommand = parser.add_subcommand(row.name, row.help);
    for (const Option& option : row.command->options()) {
      add_option(*subcommand, option);
      if (option.name != "COMMAND" || argc < 2 || row.name != argv[1]) continue;
      // CLI11 would split "[a,b]" and act on "++", so another program's words go past it.
      char** const end = argv + argc;
      char** const mark = std::find(argv, end, std::string_view("--"));
      if (mark != end) std::get<std::vector<std::string>*>(option.target)->assign(mark + 1, end);
      argc = mark - argv;
    }
  }
  try {
    parser.parse(argc, argv);
    for (const CommandRow& row : commands) {
      if (parser.got_subcommand(row.name)) return row.command->run();
    }
    return kRefused;
  } catch (const CLI::ParseError& error) {
    return parser.exit(error) == 0 ? 0 : kRefused;
  } catch (const std::exception& error) {
    fmt::print(stderr, "opflake: {}\n", error.what());
    return dynamic_cast<const InputError*>(&error) ? kRefused : 1;
  }
}

}  // namespace opflake::cli
