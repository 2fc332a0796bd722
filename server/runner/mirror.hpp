#pragma once

#include <filesystem>
#include <stop_token>
#include <string>

#include "server/checkout/git.hpp"
#include "server/runner/settings.hpp"

namespace opflake::runner {

/// Throws InputError unless the runner's repository can be read.
void check_repository(const Runner& runner);

/// This host's copy of the refs that a runner lists, and of no others. It holds neither the repository's address nor
/// its credentials, so builds may read it.
class Mirror {
 public:
  /// Brings it up to date. Throws InputError if the repository cannot be fetched.
  Mirror(const Runner& runner, const RunnerHost& site, const std::stop_token& stop);

  /// The full hash for one from an upload, which may be short. Throws InputError unless a listed ref leads to it.
  std::string listed_commit(const std::string& hash) const;

  const std::filesystem::path& folder() const { return folder_; }
  const checkout::Git& git() const { return git_; }

 private:
  const Runner& runner_;
  std::filesystem::path folder_;
  checkout::Git git_;
};

}  // namespace opflake::runner
