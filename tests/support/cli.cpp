#include "tests/support/cli.hpp"

#include <fmt/format.h>

namespace opflake::test {

std::filesystem::path source_path(const std::filesystem::path& relative) {
  return std::filesystem::canonical(install_root() / "source") / relative;
}

std::string opflake_path() { return install_root() / "bin/opflake"; }

Captured run_opflake(std::vector<std::string> arguments, std::map<std::string, std::string> environment) {
  arguments.insert(arguments.begin(), opflake_path());
  return capture({.argv = std::move(arguments), .environment = std::move(environment)}, std::chrono::minutes(8));
}

json::value opflake_json(std::vector<std::string> arguments) {
  const Captured ran = run_opflake(std::move(arguments));
  if (ran.exit.status != 0) throw std::runtime_error(fmt::format("exit status {}: {}", ran.exit.status, ran.err));
  return json::parse(ran.out, "the output");
}

}  // namespace opflake::test
