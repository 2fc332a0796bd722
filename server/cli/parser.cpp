#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <type_traits>

#include "server/cli/command.hpp"
#include "storage/model/errors.hpp"

namespace opflake::cli {
namespace {

using WordList = std::vector<std::string>;
constexpr int kRefused = 2;

/// Leaves an option's variable to its description, where there is room for it.
struct PlainHelp : CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_size() == 0 ? "" : " " + option->get_type_name();
  }
  std::string make_option_desc(const CLI::Option* option) const override {
    const std::string variable = option->get_envname();
    return option->get_description() + (variable.empty() ? "" : fmt::format(" [${}]", variable));
  }
};

void add_option(CLI::App& parser, const Option& option) {
  const std::size_t space = std::min(option.name.find(' '), option.name.size());
  const std::string name = option.name.substr(0, space);
  CLI::Option* added = std::visit(
      [&]<class Target>(Target* target) {
        if constexpr (std::is_same_v<Target, bool>) {
          return parser.add_flag(name, *target, option.help);
        } else {
          return parser.add_option(name, *target, option.help);
        }
      },
      option.target);
  if (std::holds_alternative<WordList*>(option.target) && name.starts_with('-'))
    added->delimiter(option.name.ends_with("...") ? '\0' : ',')->allow_extra_args(false);
  added->type_name(CLI::detail::trim_copy(option.name.substr(space)));
  added->required(option.required)->envname(option.variable);
}

void print_commands(std::FILE* stream, std::span<const CommandRow> commands) {
  fmt::print(stream, "Says why a numerical op test failed: the change, the CPU, the tolerance or chance.\n");
  fmt::print(stream, "Usage: opflake COMMAND [--help]\n       opflake --version\n\nCommands:\n");
  for (const CommandRow& row : commands) fmt::print(stream, "  {:10}{}\n", row.name, row.help);
}

int parse_and_run(const CommandRow& row, WordList words) {
  const std::unique_ptr<Command> command = row.make();
  CLI::App parser(std::string(row.help), fmt::format("opflake {}", row.name));
  parser.formatter(std::make_shared<PlainHelp>());
  bool lacks_mark = false;
  for (const Option& option : command->options()) {
    add_option(parser, option);
    if (option.name != "COMMAND") continue;
    // CLI11 would split "[a,b]" and act on "++", so another program's words go past it.
    const auto mark = std::ranges::find(words, "--");
    lacks_mark = mark == words.end();
    if (!lacks_mark) std::get<WordList*>(option.target)->assign(mark + 1, words.end());
    words.erase(mark, words.end());
  }
  try {
    parser.parse(WordList(words.rbegin(), words.rend()));
  } catch (const CLI::ExtrasError& error) {
    throw InputError(fmt::format("{}; {}", error.what(),
                                 lacks_mark ? "put -- before the command that is to run" : "--help lists the options"));
  } catch (const CLI::ParseError& error) {
    return parser.exit(error) == 0 ? 0 : kRefused;
  }
  return command->run();
}

}  // namespace

int dispatch(std::span<const CommandRow> commands, std::vector<std::string> words) try {
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  const std::string first = words.empty() ? "" : words.front();
  if (const auto row = std::ranges::find(commands, first, &CommandRow::name); row != commands.end())
    return parse_and_run(*row, {words.begin() + 1, words.end()});
  if (first == "--version") {
    fmt::print("{}\n", OPFLAKE_VERSION);
    return 0;
  }
  const bool asked = first == "help" || first == "--help" || first == "-h";
  if (!asked && !first.empty()) fmt::print(stderr, "opflake: there is no command \"{}\"\n\n", first);
  print_commands(asked ? stdout : stderr, commands);
  return asked ? 0 : kRefused;
} catch (const std::exception& error) {
  fmt::print(stderr, "opflake: {}\n", error.what());
  return dynamic_cast<const InputError*>(&error) ? kRefused : 1;
}

}  // namespace opflake::cli
