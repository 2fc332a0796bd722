#pragma once

#include <string>

#include "server/app/app.hpp"

namespace opflake::fleet {

/// The daemon's blob routes, as a worker on another host reaches them. A call throws Unavailable where it may succeed
/// later, NotFound for a task that the daemon no longer wants, and InputError where it is refused or `url` is empty.
app::BlobExchange blobs_over_http(std::string url, const std::string& token);

}  // namespace opflake::fleet
