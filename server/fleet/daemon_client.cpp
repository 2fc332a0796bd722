#include "server/fleet/daemon_client.hpp"

#include <fmt/format.h>

#include "server/http/client.hpp"
#include "storage/model/errors.hpp"

namespace opflake::fleet {

app::BlobExchange blobs_over_http(std::string url, const std::string& token) {
  if (url.ends_with('/')) url.pop_back();
  const auto send = [url, token](const char* method, const std::string& hash, std::string_view body) {
    if (url.empty()) throw InputError("OPFLAKE_URL is not set");
    http::Reply reply = http::send({.method = method,
                                    .url = fmt::format("{}/api/v1/blobs/{}", url, hash),
                                    .headers = {{"authorization", "Bearer " + token}},
                                    .body = body});
    if (reply.status / 100 == 2) return std::move(reply.body);
    const std::string status = fmt::format("OPFLAKE_URL answers with status {}", reply.status);
    if (reply.status >= 500 || reply.status == 429) throw Unavailable(status);
    // Not 404, which a wrong address gives too.
    if (reply.status == 410) throw NotFound("the daemon no longer wants it");
    const bool is_token = reply.status == 401 || reply.status == 403;
    throw InputError(status + (is_token ? "; OPFLAKE_TOKEN must be a worker token for all projects" : ""));
  };
  return {[send](const std::string& hash) { return send("GET", hash, {}); },
          [send](const std::string& hash, std::string_view bytes) { send("PUT", hash, bytes); }};
}

}  // namespace opflake::fleet
