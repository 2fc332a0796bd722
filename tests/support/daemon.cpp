#include "tests/support/daemon.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

namespace opflake::test {
namespace {

json::value successful(const Answer& answer, const std::string& path) {
  if (answer.status / 100 != 2)
    throw std::runtime_error(fmt::format("{} gave {}: {}", path, answer.status, answer.body));
  return answer.json();
}

}  // namespace

Daemon::Daemon(DaemonOptions options) : options_(std::move(options)) { start(); }

Daemon::~Daemon() {
  if (!running_) return;
  EXPECT_EQ(stop().status, 0);
}

void Daemon::start() {
  const std::string address = url_.empty() ? "127.0.0.1:0" : url_.substr(url_.rfind('/') + 1);
  std::vector<std::string> argv = options_.wrapper;
  argv.insert(argv.end(), {opflake_path(), "serve", "--data", data(), "--listen", address, "--config",
                           folder_.write("opflake.toml", options_.config)});
  argv.insert(argv.end(), options_.arguments.begin(), options_.arguments.end());
  url_ = service_.emplace(Launch{.argv = argv}).await_line("Listening on ");
  running_ = true;
  token_ = read_file(data() / "admin.token");
  token_.pop_back();
}

Exit Daemon::stop() {
  running_ = false;
  return service_->stop();
}

void Daemon::kill() {
  running_ = false;
  service_->kill();
}

Answer Daemon::call(const std::string& method, const std::string& path, std::string_view body,
                    const std::optional<std::string>& token) const {
  http::ClientRequest request{method, url_ + (path.starts_with('/') ? "" : "/api/v1/projects/demo/") + path, {}, body};
  if (token != "") request.headers["authorization"] = "Bearer " + token.value_or(token_);
  return {http::send(request)};
}

json::value Daemon::get(const std::string& path) const { return successful(call("GET", path), path); }

json::value Daemon::post(const std::string& path, std::string_view body) const {
  return successful(call("POST", path, body), path);
}

void Daemon::await_replays() const {
  wait_until("replays to finish", [&] {
    return std::ranges::all_of(items("runs?limit=10000"),
                               [](const json::value& run) { return run.at("pending") == 0; });
  });
}

}  // namespace opflake::test
