#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace opflake::http {

/// A connection's bytes, with or without TLS. Operations throw once it is closed.
class Stream {
 public:
  virtual ~Stream() = default;
  virtual boost::asio::awaitable<std::size_t> read_some(std::span<char> into) = 0;
  virtual boost::asio::awaitable<std::size_t> write_some(std::string_view bytes) = 0;
  virtual boost::asio::ip::tcp::socket& socket() = 0;
};

using StreamMaker = std::function<std::unique_ptr<Stream>(boost::asio::ip::tcp::socket)>;

/// Plain streams where `certificate` is empty. Throws InputError if the files cannot be used.
StreamMaker stream_maker(const std::string& certificate, const std::string& key);

}  // namespace opflake::http
