#pragma once

#include <chrono>
#include <optional>
#include <stdexcept>

#include "server/system/files.hpp"

namespace opflake::rerun {

/// Unwinds work that a signal or its time budget has stopped.
struct Stopped : std::runtime_error {
  Stopped() : std::runtime_error("stopped before the tests were listed") {}
};

/// With this, a first signal only stops the work, so that what was found can still be told.
struct GracefulStop {
  std::optional<std::chrono::seconds> budget;  // after which it stops too
};

/// A scratch folder for this process's reruns. However the process ends, short of SIGKILL, it then leaves no process
/// and no file. Make one, before any thread starts.
class Workspace {
 public:
  explicit Workspace(std::optional<GracefulStop> graceful = {});
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const std::filesystem::path& path() const { return folder_.path(); }

 private:
  TempDir folder_;
};

/// Never returns once a signal is ending this process, whose threads would otherwise take the killed processes for
/// crashed tests and start new ones.
void wait_if_ending();

/// The same, and throws Stopped once the work is to stop. Call it before trusting how a process has ended.
void throw_if_stopped();

/// The signal that stopped the work, or 0 for the budget.
std::optional<int> stopped_by();

}  // namespace opflake::rerun
