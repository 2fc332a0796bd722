#pragma once

#include <boost/asio/thread_pool.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "server/http/server.hpp"
#include "server/http/stream.hpp"

namespace opflake::http {

class RequestParser;

/// Threads, and room for request bodies. Its counts belong to the I/O thread.
struct RequestLane {
  RequestLane(std::size_t threads, std::size_t bytes) : pool(threads), free_bytes(bytes) {}

  boost::asio::thread_pool pool;
  std::size_t free_bytes;
  int queued = 0;
};

/// What a server's connections share.
struct ServerState {
  Handler& handler;
  RequestLane quick{6, 128 << 20};
  RequestLane bulk{2, 512 << 20};
  bool draining = false;
};

/// One connection, and its requests one after another. It lives on the I/O thread.
class HttpSession {
 public:
  using Clock = std::chrono::steady_clock;

  HttpSession(std::unique_ptr<Stream> stream, ServerState& shared) : stream_(std::move(stream)), shared_(shared) {}

  boost::asio::awaitable<void> run();
  void close();

  /// When it is closed if the client makes no progress; never while the wait is ours.
  Clock::time_point deadline() const { return deadline_; }
  /// True once a request's head has come, until its reply has gone.
  bool in_request() const { return in_request_; }

 private:
  class Reservation;

  boost::asio::awaitable<bool> exchange();
  boost::asio::awaitable<Response> answer(Request& request, RequestParser& parser);
  boost::asio::awaitable<void> read_body(Request& request, RequestParser& parser, std::size_t most_bytes,
                                         Reservation& room);
  boost::asio::awaitable<void> run_on(RequestLane& lane, const std::function<void()>& work);
  boost::asio::awaitable<void> receive(std::size_t most_bytes);
  boost::asio::awaitable<void> send(std::string_view bytes);
  void parse(RequestParser& parser);
  void expect_progress(Clock::time_point start, std::size_t bytes_so_far);

  std::unique_ptr<Stream> stream_;
  ServerState& shared_;
  std::string buffer_;
  std::size_t unparsed_ = 0;  // bytes at the start of the buffer
  Clock::time_point deadline_ = Clock::time_point::max();
  bool in_request_ = false;
};

}  // namespace opflake::http
