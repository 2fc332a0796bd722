#include "server/http/message.hpp"

#include <boost/beast/http/status.hpp>

#include "storage/json/codec.hpp"

namespace opflake::http {

std::string_view Request::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

Response problem(int status, std::string_view detail) {
  const json::object document{
      {"type", "about:blank"}, {"title", reason_of(status)}, {"status", status}, {"detail", detail}};
  Response response{status, "application/problem+json", json::print(document)};
  if (status == 401) response.headers["www-authenticate"] = "Bearer";
  if (status == 429 || status == 503) response.headers["retry-after"] = "5";
  return response;
}

std::string_view reason_of(int status) {
  return boost::beast::http::obsolete_reason(boost::beast::http::int_to_status(status));
}

}  // namespace opflake::http
