#pragma once

#include <chrono>
#include <optional>

#include "server/http/client.hpp"

namespace opflake::ci {

/// Whether the same request may succeed later.
bool is_transient(const http::Reply& reply);

/// How long the reply asks to be left alone, by Retry-After or a spent rate limit.
std::optional<std::chrono::seconds> asked_wait(const http::Reply& reply);

}  // namespace opflake::ci
