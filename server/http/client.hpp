#pragma once

#include <chrono>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>

namespace opflake::http {

/// Names are in lower case.
using Headers = std::map<std::string, std::string, std::less<>>;

struct ClientRequest {
  std::string method = "GET";
  std::string url;
  Headers headers;
  std::string_view body;
  std::chrono::seconds timeout{120};
  std::size_t most_reply_bytes = 512 << 20;
  std::stop_token stop;  // ends the exchange within a second or so
};

struct Reply {
  int status = 0;
  Headers headers;
  std::string body;
};

/// One HTTP or HTTPS exchange; redirects are not followed. Throws Unavailable when there is no reply, and
/// LimitError when it is too large.
Reply send(const ClientRequest& call);

/// Percent-encodes one path segment or query value.
std::string escape(std::string_view text);

}  // namespace opflake::http
