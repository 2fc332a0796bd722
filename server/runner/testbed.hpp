#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "server/runner/sandbox.hpp"
#include "server/runner/worktrees.hpp"

namespace opflake::runner {

/// A project's code at one commit, built, in a sandbox.
class Testbed {
 public:
  /// `commit` is a hash from an upload, or empty. Throws InputError if the runner may not or cannot test it.
  Testbed(const Runner& runner, const RunnerHost& site, const std::string& commit, const std::stop_token& stop);

  /// Why the build failed, if it did.
  const std::optional<std::string>& build_problem() const { return build_problem_; }

  struct CheckedOut {
    std::string commit;  // empty if unknown
    bool dirty = false;
  };
  /// What is there now. A fixed checkout can change at any time.
  CheckedOut contents() const;

  /// Runs an `opflake` command there, on the runner's own tests and within its limits, and returns what it prints.
  /// Throws InputError with the reason if it fails.
  std::string run_opflake(std::vector<std::string> words) const;

 private:
  void use_fixed_checkout(const RunnerHost& site, const std::string& commit, const std::stop_token& stop);
  void use_own_build(const RunnerHost& site, const std::string& commit, const std::stop_token& stop);

  const Runner& runner_;
  Sandbox sandbox_;
  std::filesystem::path folder_;       // as the sandbox has it
  std::optional<Sandbox> inspection_;  // of a fixed checkout
  std::optional<Worktree> worktree_;
  std::string built_commit_;
  std::optional<std::string> build_problem_;
};

}  // namespace opflake::runner
