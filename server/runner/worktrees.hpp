#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "server/runner/settings.hpp"
#include "server/system/descriptor.hpp"

namespace opflake::runner {

/// One of a runner's few worktrees, held by one job. They are kept between jobs, so that a commit is built once for all
/// of its failures, and the next commit's build is incremental.
class Worktree {
 public:
  /// Takes the one that has this commit, waiting if it is in use, or else the one that has been idle longest.
  Worktree(const Runner& runner, const RunnerHost& site, const std::string& commit, const std::stop_token& stop);
  /// Brings the runner's files back under its disk limit.
  ~Worktree();

  std::filesystem::path files() const { return folder_ / "files"; }

  /// Calls `build`, unless that was done for this commit. Both return why the build failed, or nothing.
  std::optional<std::string> build_once(const std::function<std::optional<std::string>()>& build);

 private:
  bool try_to_take();
  void free_disk();

  const Runner& runner_;
  std::filesystem::path builds_, folder_;
  std::string wanted_;  // the commit, and how it is built
  Descriptor held_;
  bool has_built_ = false;
};

/// The home folder of a runner's builds and tests, which holds their compiler cache.
std::filesystem::path home_of(const RunnerHost& site);

}  // namespace opflake::runner
