#pragma once

#include "server/system/files.hpp"

namespace opflake::rerun {

/// A scratch folder for this process's reruns. However the process ends, short of SIGKILL, it then leaves no process
/// and no file. Make one, before any thread starts.
class Workspace {
 public:
  Workspace();
  ~Workspace();

  const std::filesystem::path& path() const { return folder_.path(); }

 private:
  TempDir folder_;
};

/// Never returns once a signal is ending this process, whose threads would otherwise take the killed processes for
/// crashed tests and start new ones.
void wait_if_ending();

}  // namespace opflake::rerun
