#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "server/http/client.hpp"

namespace opflake::http {

struct Request {
  std::string id;  // ours, for the log and the reply
  std::string method;
  std::vector<std::string> path;  // its segments, decoded
  std::map<std::string, std::string, std::less<>> query;
  Headers headers;
  std::string body;
  bool is_too_large = false;  // see Admission

  /// Empty if absent. `name` is in lower case.
  std::string_view header(std::string_view name) const;
};

struct Response {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  Headers headers;
};

/// An RFC 9457 problem document.
Response problem(int status, std::string_view detail);

/// The status line and the headers, as they are sent.
std::string head_of(const Response& response, bool keep_alive);

}  // namespace opflake::http
