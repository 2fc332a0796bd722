#pragma once

#include <string>
#include <string_view>

#include "tests/support/daemon.hpp"

namespace opflake::test {

/// A socket to the daemon under test, for what a well-behaved client would not do.
class RawClient {
 public:
  explicit RawClient(const Daemon& daemon);

  void send(std::string_view bytes) const;

  /// Sends the head of an upload of this many bytes.
  void begin_upload(const Daemon& daemon, std::size_t length, std::string_view more_headers = "") const;

  /// What has come once it holds `mark`, or the daemon has closed the connection.
  std::string receive_until(std::string_view mark) const;

 private:
  Descriptor socket_;
};

}  // namespace opflake::test
