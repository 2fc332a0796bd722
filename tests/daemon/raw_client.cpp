#include "tests/daemon/raw_client.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <array>

namespace opflake::test {

RawClient::RawClient(const Daemon& daemon)
    : socket_(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")) {
  const int port = std::stoi(daemon.url().substr(daemon.url().rfind(':') + 1));
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  checked(::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
}

void RawClient::send(std::string_view bytes) const {
  while (!bytes.empty())
    bytes.remove_prefix(checked(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), "send"));
}

void RawClient::begin_upload(const Daemon& daemon, std::size_t length, std::string_view more_headers) const {
  send(
      fmt::format("POST /api/v1/projects/demo/runs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n"
                  "Content-Length: {}\r\n{}\r\n",
                  daemon.token(), length, more_headers));
}

std::string RawClient::receive_until(std::string_view mark) const {
  std::string received;
  std::array<char, 4096> block{};
  while (received.find(mark) == std::string::npos && wait_readable(socket_.get(), after(std::chrono::minutes(1)))) {
    const ssize_t got = ::read(socket_.get(), block.data(), block.size());
    if (got <= 0) break;
    received.append(block.data(), got);
  }
  return received;
}

}  // namespace opflake::test
