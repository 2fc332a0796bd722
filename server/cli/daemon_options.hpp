#pragma once

#include <vector>

#include "server/ci/client/daemon.hpp"
#include "server/cli/command.hpp"

namespace opflake::cli {

/// How the commands that CI runs find the daemon, followed by a command's own options.
inline std::vector<Option> daemon_options(ci::DaemonClient& daemon, std::initializer_list<Option> own) {
  daemon.url = "http://127.0.0.1:8470";
  std::vector<Option> options{
      {.name = "--url", .help = "The daemon's address", .target = &daemon.url, .variable = "OPFLAKE_URL"},
      {.name = "--token",
       .help = "Its token; prefer the variable, since other users can see arguments",
       .target = &daemon.token,
       .variable = "OPFLAKE_TOKEN"},
      {.name = "--project",
       .help = "The project; by default the repository's name in CI, and \"default\" elsewhere",
       .target = &daemon.project,
       .variable = "OPFLAKE_PROJECT"},
      {"--retries", "How often to try again when the daemon cannot be reached (4)", &daemon.retries}};
  options.insert(options.end(), own);
  return options;
}

}  // namespace opflake::cli
