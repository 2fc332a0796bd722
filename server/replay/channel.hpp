#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/system/process.hpp"

namespace opflake::replay {

/// What all of a pool's workers share.
struct Workplace {
  Descriptor memory;
  Descriptor cancelled;  // turns readable, for good
  std::chrono::seconds timeout;
  int memory_mib = 0;
};

/// The pool's end of a socket to one process. A wait throws Unavailable once the pool is cancelled.
class Channel {
 public:
  /// `type` is SOCK_STREAM or SOCK_SEQPACKET. `theirs` gets the other end.
  Channel(int type, Descriptor& theirs, const Workplace& workplace);

  /// Starts the time limit again. A line that cannot be written is noticed as an answer that does not come.
  void write_line(std::string_view line, const Descriptor& enclosed = Descriptor());

  /// Nothing at the time limit, or once the other end is closed and all has been read.
  std::optional<std::string> read_line();

  bool is_closed() const;

 private:
  bool await(short events);

  const Workplace& workplace_;
  Descriptor socket_;
  std::string received_;
  Deadline deadline_;
};

}  // namespace opflake::replay
