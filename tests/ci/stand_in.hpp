#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "server/http/server.hpp"
#include "tests/support/daemon.hpp"

namespace opflake::test {

/// An outside service on a free loopback port. It gives scripted answers, and 404 to anything else.
class StandIn : http::Handler {
 public:
  /// `target` is "GET /path", with "?page=N" from the second page on. The answers are given in turn, and the last is
  /// repeated.
  void on(const std::string& target, std::deque<http::Response> answers);
  void on_json(const std::string& target, const json::value& body) { on(target, {{.body = json::print(body)}}); }
  void on_file(const std::string& target, std::string bytes) {
    on(target, {{200, "application/octet-stream", std::move(bytes)}});
  }

  /// Those whose target begins so.
  std::vector<http::Request> requests(std::string_view target = "") const;

  const std::string& url() const { return server_.url(); }
  http::Response redirect_to(const std::string& path) const {
    return {.status = 302, .headers = {{"location", url() + path}}};
  }

 private:
  http::Admission admit(const http::Request& /*request*/) override { return {.most_body_bytes = 1 << 20}; }
  http::Response respond(http::Request& request) override;

  mutable std::mutex mutex_;
  std::map<std::string, std::deque<http::Response>> script_;
  std::vector<std::pair<std::string, http::Request>> seen_;
  http::Server server_{{.listen = "127.0.0.1:0"}, *this};
};

std::string zip_of(const std::map<std::string, std::string>& files);

/// The console output of pytest, in which suite.py's test `gelu` fails with wrong_result_text() and `relu` passes.
std::string failing_pytest_log();

/// Sends a webhook for the project "demo".
Answer send_webhook(const Daemon& daemon, const std::string& provider, const http::Headers& headers,
                    std::string_view body);

/// The newest delivery, once it is in this state.
json::value await_delivery(const Daemon& daemon, std::string_view state = "done");

/// Waits until the last status posted to this target has this state, and returns it.
json::value await_status(const StandIn& provider, const std::string& target, std::string_view state);

/// Whether any file of the daemon's, or its log, holds the text.
bool has_stored(const Daemon& daemon, std::string_view text);

}  // namespace opflake::test
