#pragma once

#include <poll.h>
#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/system/descriptor.hpp"

namespace opflake {

std::string host_name();

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline after(std::chrono::milliseconds wait) { return std::chrono::steady_clock::now() + wait; }

/// Both are false at the deadline.
bool poll_until(std::span<pollfd> watched, Deadline deadline);
bool wait_readable(int descriptor, Deadline deadline);

struct Launch {
  std::vector<std::string> argv;                   // the program is looked up on PATH; there is no shell
  std::map<std::string, std::string> environment;  // set over what is inherited
  bool inherit_environment = true;
  std::filesystem::path directory;
  std::map<int, int> descriptors;  // the child's number to ours; 0 to 2 default to /dev/null, and the rest are closed
  bool own_group = true;
};

struct Exit {
  int status = 0;  // 128 plus the number after a signal, as shells report it
  int signal = 0;
};

Exit exit_of(int wait_status);

/// A child in a process group of its own, which is killed with this object.
class Child {
 public:
  /// Throws InputError if the program cannot be started.
  explicit Child(const Launch& launch);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  /// A descriptor that turns readable when the child ends.
  int exit_event() const { return exited_.get(); }
  void signal(int number) const;

  /// To the child alone, if it has no group of its own.
  void signal_group(int number) const;

  /// Nothing at the deadline. What the child leaves running in its group is killed when it ends.
  std::optional<Exit> wait_until(Deadline deadline);
  Exit kill();

 private:
  pid_t pid_ = 0;
  Descriptor exited_;
  std::optional<Exit> exit_;
};

struct Pipe {
  Pipe();
  Descriptor read;
  Descriptor write;
};

/// Appends what is ready, keeping at least the last `most_bytes`. False if there is nothing, as at the stream's end.
bool read_tail(int descriptor, std::string& tail, std::size_t most_bytes);

struct Captured {
  Exit exit;
  bool timed_out = false;
  std::string out;
  std::string err;
};

/// Runs a command to its end, keeping the last `most_bytes` of each stream.
Captured capture(Launch launch, std::chrono::milliseconds timeout, std::size_t most_bytes = 64 << 20);

}  // namespace opflake
