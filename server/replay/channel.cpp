#include "server/replay/channel.hpp"

#include <sys/socket.h>

#include <array>

#include "server/system/sockets.hpp"
#include "storage/model/errors.hpp"

namespace opflake::replay {

Channel::Channel(int type, Descriptor& theirs, const Workplace& workplace) : workplace_(workplace) {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  socket_ = Descriptor(ends[0]);
  theirs = Descriptor(ends[1]);
}

// False at the time limit.
bool Channel::await(short events) {
  std::array watched{pollfd{socket_.get(), events}, pollfd{workplace_.cancelled.get(), POLLIN}};
  poll_until(watched, deadline_);
  if (watched[1].revents) throw Unavailable("the replay was cancelled");
  return watched[0].revents != 0;
}

void Channel::write_line(std::string_view line, const Descriptor& enclosed) {
  deadline_ = after(workplace_.timeout);
  while (!line.empty()) {
    const ssize_t sent = send_now(socket_.get(), line, enclosed);
    if (sent < 0 && (errno != EAGAIN || !await(POLLOUT))) return;
    line.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

std::optional<std::string> Channel::read_line() {
  std::size_t end = 0;
  while ((end = received_.find('\n')) == std::string::npos) {
    std::array<char, 1 << 16> block;
    const ssize_t got = await(POLLIN) ? ::read(socket_.get(), block.data(), block.size()) : 0;
    if (got <= 0) return std::nullopt;
    received_.append(block.data(), got);
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

bool Channel::is_closed() const {
  std::array watched{pollfd{socket_.get(), POLLRDHUP}};
  return poll_until(watched, {});
}

}  // namespace opflake::replay
