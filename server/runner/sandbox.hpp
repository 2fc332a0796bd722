#pragma once

#include <filesystem>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "server/runner/settings.hpp"
#include "server/runner/supervise.hpp"
#include "server/system/files.hpp"
#include "storage/secrets/own_secrets.hpp"

namespace opflake::runner {

/// Runs a project's code where it sees the system's programs, what it is given, and nothing else of this host: no
/// other file, process or variable, and no network unless the runner has one.
class Sandbox {
 public:
  /// Throws InputError if the runner's isolation is not to be had here.
  Sandbox(const Runner& runner, const RunnerHost& site, std::stop_token stop);

  enum class Access { read, write };
  /// Lets commands see a folder, and returns the path at which they do: `as`, where the isolation can move it.
  std::filesystem::path share(const std::filesystem::path& path, Access access, const std::filesystem::path& as = {});
  /// Covers a file or folder, wherever something that is shared holds it.
  void hide(const std::filesystem::path& path) { hidden_.push_back(path); }
  void cut_network() { network_ = false; }
  /// The runner's own environment wins over this.
  void set_default(const std::string& variable, const std::string& value) { environment_.try_emplace(variable, value); }

  /// Secrets are masked in what it prints: those of known shapes, and the values that the runner's environment gives.
  Captured run(Launch launch, const ProcessLimits& limits) const;

 private:
  struct Mount {
    std::string option;  // of bwrap
    std::filesystem::path source, target;
  };

  void share_system();
  void share_program(const std::string& program);
  void check_bubblewrap() const;
  std::vector<Mount> mounts_with_covers() const;
  Captured run_in_bubblewrap(Launch launch, const ProcessLimits& limits) const;

  Isolation isolation_;
  bool network_;
  std::stop_token stop_;
  OwnSecrets secrets_;
  TempDir scratch_;
  std::vector<Mount> mounts_;
  std::vector<std::filesystem::path> hidden_;
  std::map<std::string, std::string> environment_;
};

}  // namespace opflake::runner
