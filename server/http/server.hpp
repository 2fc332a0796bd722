#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/http/message.hpp"

namespace opflake::http {

/// What is decided from a request's head, before its body is read.
struct Admission {
  std::optional<Response> refusal;
  std::size_t most_body_bytes = 0;
  bool bulk = false;            // slow to handle: it gets threads and memory apart from everything else
  bool sees_too_large = false;  // the handler answers a request whose body is over the limit, without that body
};

/// Called on the server's pools, never on its I/O thread. Neither may throw.
class Handler {
 public:
  virtual ~Handler() = default;
  /// Only for a request with a body.
  virtual Admission admit(const Request& request) = 0;
  virtual Response respond(Request& request) = 0;
};

struct ServerOptions {
  std::string listen;  // HOST:PORT; port 0 takes any free one
  std::string certificate;
  std::string key;
};

class Server {
 public:
  /// Serves from the moment that it is made. Throws InputError if it cannot listen.
  Server(const ServerOptions& options, Handler& handler);

  /// Drains: takes no new request, and waits for those under way.
  ~Server();

  /// Such as "http://127.0.0.1:8470".
  const std::string& url() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace opflake::http
