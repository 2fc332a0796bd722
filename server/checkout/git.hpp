#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/system/process.hpp"
#include "storage/model/bisection.hpp"

namespace opflake::checkout {

/// Runs a command to its end, perhaps in a sandbox.
using CommandLauncher = std::function<Captured(Launch)>;

/// The git program, in one folder.
class Git {
 public:
  Git(std::filesystem::path folder, CommandLauncher run) : folder_(std::move(folder)), run_(std::move(run)) {}

  /// What it prints, without the last line's end. Throws InputError with git's own message.
  std::string operator()(std::vector<std::string> words) const;
  /// Nothing if git fails.
  std::optional<std::string> attempt(std::vector<std::string> words) const;

  /// The full hash of the commit that a name stands for.
  std::optional<std::string> commit_named(const std::string& name) const;
  /// Those that `bad` has and `good` lacks, parents first. Throws InputError if there are none, or too many.
  std::vector<bisect::GitCommit> commits_between(const std::string& good, const std::string& bad) const;

 private:
  Captured run(std::vector<std::string> words) const;

  std::filesystem::path folder_;
  CommandLauncher run_;
};

/// The pieces of git's output. An empty text has none.
std::vector<std::string> split_at(std::string_view text, char separator);

}  // namespace opflake::checkout
