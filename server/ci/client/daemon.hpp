#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "server/ci/client/variables.hpp"
#include "storage/json/codec.hpp"

namespace opflake::ci {

/// One project on a daemon, as a CI job calls it. A call that fails for a passing reason is repeated with the same
/// bytes, `retries` times at growing intervals, or for up to five minutes when the daemon says when; then it throws
/// Unavailable. One that the daemon refuses throws InputError.
struct DaemonClient {
  std::string url = "http://127.0.0.1:8470";
  std::string token;
  std::string project;
  int retries = 4;

  /// `path` is below the project's: "/runs".
  std::string get_text(std::string_view path, const Facts& query) const;
  json::value get(std::string_view path, const Facts& query = {}) const;
  json::value post(std::string_view path, const Facts& query, std::string_view body) const;

  /// An address in the dashboard.
  std::string page(std::string_view path) const;
};

/// Sleeps for a little longer at each call. False, at once, when the time is up.
class Poller {
 public:
  explicit Poller(std::chrono::seconds limit) : deadline_(std::chrono::steady_clock::now() + limit) {}
  bool pause();

 private:
  std::chrono::steady_clock::time_point deadline_;
  std::chrono::milliseconds interval_{20};
};

/// The dashboard's address for a path below a project's.
std::string dashboard_address(std::string_view url, std::string_view project, std::string_view path);

/// With its control characters blanked, but for line feeds, so that it cannot drive a terminal.
std::string printable(std::string text);

}  // namespace opflake::ci
