#include "server/ci/client/daemon.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "server/ci/payload.hpp"
#include "server/ci/retry.hpp"

namespace opflake::ci {
namespace {

using namespace std::chrono_literals;

// People give the sign-in link, a page of the dashboard or the API's address as often as the daemon's own.
std::string root_of(std::string_view url) {
  constexpr std::string_view kApi = "/api/v1";
  std::string root = boost::trim_copy(std::string(url.substr(0, url.find_first_of("?#"))));
  root.erase(root.find_last_not_of('/') + 1);
  if (root.ends_with(kApi)) root.resize(root.size() - kApi.size());
  return root.find("://") == std::string::npos ? "http://" + root : root;
}

http::ClientRequest call_for(const DaemonClient& daemon, std::string_view path, const Facts& query) {
  const std::string token = boost::trim_copy(daemon.token);
  if (token.empty()) throw InputError("set OPFLAKE_TOKEN to a token of the daemon");
  std::string url = fmt::format("{}/api/v1/projects/{}{}", root_of(daemon.url), http::escape(daemon.project), path);
  char joint = '?';
  for (const auto& [name, value] : query) {
    url += fmt::format("{}{}={}", std::exchange(joint, '&'), name, http::escape(value));
  }
  return {.url = url, .headers = {{"authorization", "Bearer " + token}}, .timeout = 1min};
}

std::string complaint(const DaemonClient& daemon, const http::Reply& reply) {
  boost::system::error_code not_json;
  std::string detail = text_at(boost::json::parse(reply.body, not_json), "/detail");
  if (detail.empty()) return fmt::format("{} answered {}", root_of(daemon.url), reply.status);
  if (reply.status == 401) detail = "OPFLAKE_TOKEN is not one of its tokens, or was revoked";
  if (reply.status == 403 || reply.status == 404) {
    detail += fmt::format(" (the project asked for is \"{}\"; OPFLAKE_PROJECT chooses another)", daemon.project);
  }
  return printable(fmt::format("the daemon answered {}: {}", reply.status, detail));
}

std::string send_with_retries(const DaemonClient& daemon, const http::ClientRequest& call) {
  std::chrono::seconds patience = 5min;
  for (int failures = 0;;) {
    std::string problem;
    std::optional<std::chrono::seconds> asked;
    try {
      http::Reply reply = http::send(call);
      if (reply.status / 100 == 2) return std::move(reply.body);
      problem = complaint(daemon, reply);
      if (!is_transient(reply)) throw InputError(problem);
      asked = asked_wait(reply);
    } catch (const Unavailable& error) {
      problem = fmt::format("cannot reach the daemon at {}: {}", root_of(daemon.url), error.what());
    }
    if (asked) {
      patience -= *asked;
    } else {
      ++failures;
    }
    if (daemon.retries <= 0 || patience < 0s || failures > daemon.retries) throw Unavailable(problem);
    const std::chrono::milliseconds wait = asked ? *asked : 250ms * (1 << std::min(failures, 7));
    fmt::print(stderr, "opflake: {}; trying again in {:g} s\n", problem, wait.count() / 1000.0);
    std::this_thread::sleep_for(wait);
  }
}

json::value json_answer(const DaemonClient& daemon, const http::ClientRequest& call) {
  return json::parse(send_with_retries(daemon, call), "the answer of " + root_of(daemon.url));
}

}  // namespace

std::string DaemonClient::get_text(std::string_view path, const Facts& query) const {
  return send_with_retries(*this, call_for(*this, path, query));
}

json::value DaemonClient::get(std::string_view path, const Facts& query) const {
  return json_answer(*this, call_for(*this, path, query));
}

json::value DaemonClient::post(std::string_view path, const Facts& query, std::string_view body) const {
  http::ClientRequest call = call_for(*this, path, query);
  call.method = "POST";
  call.headers["content-type"] = "application/octet-stream";
  call.body = body;
  call.timeout = 10min;
  return json_answer(*this, call);
}

std::string DaemonClient::page(std::string_view path) const { return dashboard_address(root_of(url), project, path); }

bool Poller::pause() {
  const auto now = std::chrono::steady_clock::now();
  if (now >= deadline_) return false;
  std::this_thread::sleep_until(std::min(deadline_, now + interval_));
  interval_ = std::min<std::chrono::milliseconds>(interval_ * 3 / 2, 2s);
  return true;
}

std::string dashboard_address(std::string_view url, std::string_view project, std::string_view path) {
  return fmt::format("{}/#/p/{}{}", url.substr(0, url.find_last_not_of('/') + 1), http::escape(project), path);
}

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return std::iscntrl(byte) && byte != '\n'; }, ' ');
  return text;
}

}  // namespace opflake::ci
