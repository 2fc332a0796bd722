#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "server/app/app.hpp"
#include "server/http/message.hpp"

namespace opflake::api {

/// Counts and logs requests. No label or log line holds a token or a query, and no label a project's name.
class Metrics {
 public:
  class Timing {
   public:
    Timing(Metrics& metrics, const http::Request& request) : metrics_(metrics), request_(request) {}
    /// `route` is a path of the route table, or empty where none matched.
    void record(std::string_view route, int status) const;

   private:
    Metrics& metrics_;
    const http::Request& request_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  };

  void count_results(std::int64_t results);

  /// In Prometheus's text format.
  std::string render(app::App& app);

 private:
  static constexpr std::array kBucketSeconds{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0};

  struct Durations {
    std::array<std::int64_t, kBucketSeconds.size()> within{};
    std::int64_t count = 0;
    double seconds = 0;
  };

  std::mutex mutex_;
  std::map<std::pair<std::string_view, int>, std::int64_t> requests_;
  std::map<std::string_view, Durations> durations_;
  std::int64_t results_ = 0;
};

}  // namespace opflake::api
