#include "server/system/sockets.hpp"

#include <sys/socket.h>

#include <algorithm>

namespace opflake {
namespace {

struct Enclosure {
  alignas(cmsghdr) char bytes[CMSG_SPACE(sizeof(int))] = {};
};

}  // namespace

ssize_t send_now(int socket, std::string_view bytes, const Descriptor& enclosed) {
  iovec part{const_cast<char*>(bytes.data()), bytes.size()};
  Enclosure room;
  msghdr message{.msg_iov = &part, .msg_iovlen = 1, .msg_control = &room, .msg_controllen = enclosed ? sizeof room : 0};
  if (cmsghdr* header = CMSG_FIRSTHDR(&message)) {
    *header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    *reinterpret_cast<int*>(CMSG_DATA(header)) = enclosed.get();
  }
  return ::sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

Packet receive_packet(int socket) {
  Packet packet{std::string(4096, '\0'), Descriptor()};
  iovec part{packet.bytes.data(), packet.bytes.size()};
  Enclosure room;
  msghdr message{.msg_iov = &part, .msg_iovlen = 1, .msg_control = &room, .msg_controllen = sizeof room};
  packet.bytes.resize(std::max<ssize_t>(::recvmsg(socket, &message, MSG_CMSG_CLOEXEC), 0));
  if (const cmsghdr* header = packet.bytes.empty() ? nullptr : CMSG_FIRSTHDR(&message))
    packet.enclosed = Descriptor(*reinterpret_cast<const int*>(CMSG_DATA(header)));
  return packet;
}

}  // namespace opflake
