#pragma once

#include <chrono>

namespace opflake::app {

/// A commit's reports come together, and fresh pages are a fifth of the cost of reading one. So what an upload frees is
/// kept for a while, for the next.
class FreedMemory {
 public:
  FreedMemory();

  /// To the system, if the while has passed or the process is large. Call it often.
  void return_if_due();

 private:
  std::chrono::steady_clock::time_point due_;
};

}  // namespace opflake::app
