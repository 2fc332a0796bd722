#include "server/api/metrics.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <filesystem>

namespace opflake::api {
namespace {

std::string metric_head(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP opflake_{0} {2}\n# TYPE opflake_{0} {1}\n", name, type, help);
}

std::string metric(std::string_view name, std::string_view help, std::int64_t value) {
  return metric_head(name, name.ends_with("_total") ? "counter" : "gauge", help) +
         fmt::format("opflake_{} {}\n", name, value);
}

}  // namespace

void Metrics::Timing::record(std::string_view route, int status) const {
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  // Reads that succeed are mostly a dashboard or a gate polling.
  const bool routine = request_.method == "GET" && status < 400;
  spdlog::log(routine ? spdlog::level::debug : spdlog::level::info, "request {}: {:.16} /{:.300} {} {:.1f} ms",
              request_.id, request_.method, fmt::format("{}", fmt::join(request_.path, "/")), status, seconds * 1000);
  const std::scoped_lock lock(metrics_.mutex_);
  ++metrics_.requests_[{route, status}];
  Durations& durations = metrics_.durations_[route];
  for (std::size_t i = 0; i < kBucketSeconds.size(); ++i) durations.within[i] += seconds <= kBucketSeconds[i];
  ++durations.count;
  durations.seconds += seconds;
}

void Metrics::count_results(std::int64_t results) {
  const std::scoped_lock lock(mutex_);
  results_ += results;
}

std::string Metrics::render(app::App& app) {
  const app::JobQueue::Load jobs = app.jobs().load();
  std::int64_t slots = 0;
  for (const WorkerStatus& worker : app.workers()) slots += worker.slots;
  std::string text =
      metric("jobs_queued", "Jobs that wait for a worker.", jobs.queued) +
      metric("jobs_running", "Jobs that were handed to a worker.", jobs.running) +
      metric("jobs_finished_total", "Jobs finished or set aside.", jobs.finished) +
      metric("worker_slots", "Jobs that the connected workers can run at once.", slots) +
      metric("database_bytes", "Size of the database file.", std::filesystem::file_size(app.config().database()));

  const std::scoped_lock lock(mutex_);
  text += metric("results_total", "Test results stored.", results_);
  text += metric_head("http_requests_total", "counter", "Requests answered.");
  for (const auto& [key, count] : requests_) {
    text += fmt::format("opflake_http_requests_total{{route=\"{}\",status=\"{}\"}} {}\n", key.first, key.second, count);
  }
  text += metric_head("http_request_seconds", "histogram", "Time to handle a request.");
  for (const auto& [route, durations] : durations_) {
    const auto line = [&text, path = route](std::string_view part, std::string_view more_labels, auto value) {
      text += fmt::format("opflake_http_request_seconds_{}{{route=\"{}\"{}}} {}\n", part, path, more_labels, value);
    };
    for (std::size_t i = 0; i < kBucketSeconds.size(); ++i)
      line("bucket", fmt::format(",le=\"{}\"", kBucketSeconds[i]), durations.within[i]);
    line("bucket", ",le=\"+Inf\"", durations.count);
    line("sum", "", durations.seconds);
    line("count", "", durations.count);
  }
  return text;
}

}  // namespace opflake::api
