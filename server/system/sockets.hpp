#pragma once

#include <string>
#include <string_view>

#include "server/system/descriptor.hpp"

/// Passing a descriptor to another process, over a Unix socket.
namespace opflake {

/// As send(), without waiting. `enclosed` may be empty.
ssize_t send_now(int socket, std::string_view bytes, const Descriptor& enclosed);

struct Packet {
  std::string bytes;  // empty once the other end is closed
  Descriptor enclosed;
};

/// Waits for a packet of up to 4 KiB.
Packet receive_packet(int socket);

}  // namespace opflake
