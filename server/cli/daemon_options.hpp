#pragma once

#include <vector>

#include "server/ci/client/daemon.hpp"
#include "server/cli/command.hpp"

namespace opflake::cli {

/// How the commands that CI runs find the daemon, followed by a command's own options.
inline std::vector<Option> daemon_options(ci::DaemonClient& daemon, std::initializer_list<Option> own) {
  std::vector<Option> options{
      {.name = "--url URL",
       .help = "The daemon's address (" + daemon.url + ")",
       .target = &daemon.url,
       .variable = "OPFLAKE_URL"},
      {.name = "--token TOKEN",
       .help = "Its token; prefer the variable, since other users can see arguments",
       .target = &daemon.token,
       .variable = "OPFLAKE_TOKEN"},
      {.name = "--project NAME",
       .help = "The project; by default the repository's name in CI, and \"default\" elsewhere",
       .target = &daemon.project,
       .variable = "OPFLAKE_PROJECT"},
      {"--retries N", "How often to try again when the daemon cannot be reached (4)", &daemon.retries}};
  options.insert(options.end(), own);
  return options;
}

}  // namespace opflake::cli
