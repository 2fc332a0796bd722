#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "storage/model/names.hpp"

namespace opflake::runner {

/// What keeps a commit's code away from the daemon's files: a sandbox, or a worker that runs as another user.
enum class Isolation { bubblewrap, user };
constexpr auto names_of(Isolation) { return name_list("bubblewrap", "user"); }

/// How a project's tests are built and run. It comes from the operator's configuration, never from an upload.
/// deploy/opflake.toml describes each setting.
struct Runner {
  std::string repository;
  std::vector<std::string> refs{"refs/heads/*", "refs/tags/*"};
  std::string build;
  std::string folder;  // a fixed checkout, in place of those three
  std::vector<std::string> command;
  std::string kind;
  bool bisect = true;
  Isolation isolation = Isolation::bubblewrap;
  std::vector<std::string> readable;
  bool network = false;
  int build_time_limit_seconds = 4 * 3600;
  int time_limit_seconds = 600;
  std::int64_t memory_limit_mb = 8192;
  std::int64_t disk_limit_mb = 51'200;
  std::int64_t output_limit_kb = 1024;
  std::vector<std::string> profiles;
  std::vector<std::string> environment;

  bool builds_commits() const { return !repository.empty(); }
};

/// Throws InputError, naming the setting, if jobs could not be run with it.
void check_runner(const Runner& runner);

/// What a runner is told of the host that it runs on.
struct RunnerHost {
  std::filesystem::path builds;                // a folder for this runner alone
  std::filesystem::path database;              // the daemon's, which on a worker's host need not exist
  std::vector<std::filesystem::path> secrets;  // files and folders that builds and tests must not read
};

}  // namespace opflake::runner
