#include "server/ci/retry.hpp"

#include <algorithm>
#include <ctime>

#include "server/ci/payload.hpp"
#include "server/http/curl.hpp"
#include "storage/model/words.hpp"

namespace opflake::ci {

bool is_transient(const http::Reply& reply) {
  // GitHub answers 403 over a rate limit.
  if (reply.status == 403) return asked_wait(reply).has_value();
  return reply.status == 408 || reply.status == 429 || (reply.status >= 500 && reply.status != 501);
}

std::optional<std::chrono::seconds> asked_wait(const http::Reply& reply) {
  static constexpr std::int64_t kLongest = 3600;
  constexpr std::int64_t kEarliestClockTime = 1'000'000'000;
  const auto wait = [](std::int64_t seconds) {
    return std::chrono::seconds(std::clamp<std::int64_t>(seconds, 1, kLongest));
  };
  const std::int64_t now = std::time(nullptr);

  if (const std::string after = field(reply.headers, "retry-after"); !after.empty()) {
    if (const auto seconds = whole_number(after)) return wait(*seconds);
    if (const std::time_t date = OPFLAKE_CURL(curl_getdate)(after.c_str(), nullptr); date > 0) return wait(date - now);
  }
  for (const std::string prefix : {"x-ratelimit-", "ratelimit-"}) {
    if (field(reply.headers, prefix + "remaining") != "0") continue;
    // GitHub and GitLab give the time of the reset, and Buildkite the seconds until it.
    if (const auto reset = whole_number(field(reply.headers, prefix + "reset"))) {
      return wait(*reset >= kEarliestClockTime ? *reset - now : *reset);
    }
  }
  if (reply.status == 403 && reply.body.find("rate limit") != std::string::npos) return wait(60);
  return std::nullopt;
}

}  // namespace opflake::ci
