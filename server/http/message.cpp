#include "server/http/message.hpp"

#include <boost/beast/http/write.hpp>

#include <sstream>

#include "storage/json/codec.hpp"

namespace opflake::http {

namespace wire = boost::beast::http;

std::string_view Request::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

Response problem(int status, std::string_view detail) {
  const json::object document{{"type", "about:blank"},
                              {"title", wire::obsolete_reason(wire::int_to_status(status))},
                              {"status", status},
                              {"detail", detail}};
  Response response{status, "application/problem+json", json::print(document)};
  if (status == 401) response.headers["www-authenticate"] = "Bearer";
  if (status == 429 || status == 503) response.headers["retry-after"] = "5";
  return response;
}

std::string head_of(const Response& response, bool keep_alive) {
  using wire::field;
  wire::response_header<> head;
  head.result(response.status);
  head.set(field::content_type, response.content_type);
  head.set(field::content_length, std::to_string(response.body.size()));
  head.set(field::connection, keep_alive ? "keep-alive" : "close");
  head.set("X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : response.headers) {
    const field known = wire::string_to_field(name);
    head.set(known == field::unknown ? name : std::string(to_string(known)), value);
  }
  return (std::ostringstream() << head).str();
}

}  // namespace opflake::http
