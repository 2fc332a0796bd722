#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "server/http/message.hpp"

namespace opflake::http {

/// A request that is answered with this status, after which the connection closes.
struct BadRequest : std::runtime_error {
  BadRequest(int code, const std::string& detail) : std::runtime_error(detail), status(code) {}
  int status;
};

/// Turns one request's bytes into a Request. It does no I/O.
class RequestParser {
 public:
  static constexpr std::size_t kMostHeadBytes = 32 << 10;

  explicit RequestParser(Request& request);
  ~RequestParser();

  /// Returns how many bytes it used. It stops at the end of the head, and then appends to the request's body.
  /// Throws BadRequest.
  std::size_t feed(std::string_view bytes);

  bool has_head() const;
  bool is_done() const;
  bool keep_alive() const;
  std::optional<std::size_t> declared_length() const;

 private:
  class Beast;
  std::unique_ptr<Beast> parser_;
};

}  // namespace opflake::http
