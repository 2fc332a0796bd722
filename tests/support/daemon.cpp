#include "tests/support/daemon.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <thread>

namespace opflake::test {
namespace {

using namespace std::chrono_literals;

json::value successful(const Answer& answer, const std::string& path) {
  if (answer.status / 100 != 2)
    throw std::runtime_error(fmt::format("{} gave {}: {}", path, answer.status, answer.body));
  return answer.json();
}

std::string first_line_after(const std::string& text, std::string_view mark) {
  const std::size_t start = text.find(mark);
  const std::size_t end = text.find('\n', start);
  return end == std::string::npos ? "" : text.substr(start + mark.size(), end - start - mark.size());
}

}  // namespace

void wait_until(const std::string& what, const std::function<bool()>& condition) {
  const Deadline deadline = after(2min);
  for (auto pause = 2ms; !condition(); pause = std::min(pause * 2, 100ms)) {
    if (after({}) > deadline) throw std::runtime_error("gave up waiting for " + what);
    std::this_thread::sleep_for(pause);
  }
}

Daemon::Daemon(DaemonOptions options) : options_(std::move(options)) { start(); }

Daemon::~Daemon() {
  if (child_) {
    EXPECT_EQ(stop().status, 0);
  }
  if (testing::Test::HasFailure() || std::uncaught_exceptions() > 0) {
    const std::string log = output();
    fmt::print("The daemon's output ends:\n{}\n", log.substr(log.size() - std::min<std::size_t>(log.size(), 6000)));
  }
}

void Daemon::start() {
  const std::string address = url_.empty() ? "127.0.0.1:0" : url_.substr(url_.rfind('/') + 1);
  std::vector<std::string> argv = options_.wrapper;
  argv.insert(argv.end(), {opflake_path(), "serve", "--data", data(), "--listen", address, "--config",
                           folder_.write("opflake.toml", options_.config)});
  argv.insert(argv.end(), options_.arguments.begin(), options_.arguments.end());
  const Descriptor log(checked(::open(folder_.write("output", "").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), "open"));
  child_.emplace(Launch{.argv = argv, .descriptors = {{1, log.get()}, {2, log.get()}}});
  wait_until("the daemon to listen", [&] {
    if (child_->wait_until({})) throw std::runtime_error("the daemon ended: " + output());
    url_ = first_line_after(output(), "Listening on ");
    return !url_.empty();
  });
  token_ = first_line_after(read_file(data() / "admin.token"), "");
}

Exit Daemon::stop() {
  child_->signal(SIGTERM);
  child_->wait_until(after(2min));
  const Exit exit = child_->kill();
  child_.reset();
  return exit;
}

void Daemon::kill() { child_.reset(); }

std::string Daemon::output() const { return read_file(folder_.path() / "output"); }

Answer Daemon::call(const std::string& method, const std::string& path, std::string_view body,
                    const std::optional<std::string>& token) const {
  http::Call request{method, url_ + (path.starts_with('/') ? "" : "/api/v1/projects/demo/") + path, {}, body};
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
