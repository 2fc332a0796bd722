#include "server/ci/client/daemon.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "server/ci/payload.hpp"
#include "server/ci/retry.hpp"

namespace opflake::ci {
namespace {

using namespace std::chrono_literals;

std::string_view without_final_slash(std::string_view url) { return url.substr(0, url.find_last_not_of('/') + 1); }

// A secret that was pasted or read from a file often ends in a line break.
std::string_view first_word(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  return text.substr(0, text.find_first_of(" \t\r\n"));
}

std::string complaint(const http::Reply& reply) {
  boost::system::error_code not_json;
  const std::string detail = text_at(boost::json::parse(reply.body, not_json), "/detail");
  return printable(fmt::format("the daemon answered {}{}{}", reply.status, detail.empty() ? "" : ": ", detail));
}

}  // namespace

std::string DaemonClient::call(std::string_view method, const std::string& path, const Facts& query,
                               std::string_view body) const {
  if (token.empty()) throw InputError("set OPFLAKE_TOKEN to a token of the daemon");
  http::Call request{
      .method = std::string(method),
      .url = fmt::format("{}/api/v1/projects/{}{}", without_final_slash(first_word(url)), http::escape(project), path),
      .headers = {{"authorization", fmt::format("Bearer {}", first_word(token))},
                  {"content-type", "application/octet-stream"}},
      .body = body,
      .timeout = body.empty() ? 60s : 600s};
  char joint = '?';
  for (const auto& [name, value] : query) {
    request.url += fmt::format("{}{}={}", std::exchange(joint, '&'), name, http::escape(value));
  }

  std::chrono::seconds patience = 5min;
  for (int failures = 0;;) {
    std::string problem;
    std::optional<std::chrono::seconds> asked;
    try {
      http::Reply reply = http::send(request);
      if (reply.status / 100 == 2) return std::move(reply.body);
      problem = complaint(reply);
      if (!is_transient(reply)) throw Refused(problem, reply.status);
      asked = asked_wait(reply);
    } catch (const Unavailable& error) {
      problem = fmt::format("cannot reach the daemon: {}", error.what());
    }
    patience -= asked.value_or(0s);
    failures += asked ? 0 : 1;
    if (retries <= 0 || patience < 0s || failures > retries) throw Unavailable(problem);
    const std::chrono::milliseconds wait = asked ? *asked : 250ms * (1 << std::min(failures, 7));
    fmt::print(stderr, "opflake: {}; trying again in {:g} s\n", problem, wait.count() / 1000.0);
    std::this_thread::sleep_for(wait);
  }
}

json::value DaemonClient::get(const std::string& path, const Facts& query) const {
  return json::parse(call("GET", path, query), "the daemon's answer");
}

std::string DaemonClient::page(std::string_view path) const {
  return dashboard_address(first_word(url), project, path);
}

bool Poller::pause() {
  const auto now = std::chrono::steady_clock::now();
  if (now >= deadline_) return false;
  std::this_thread::sleep_until(std::min(deadline_, now + interval_));
  interval_ = std::min<std::chrono::milliseconds>(interval_ * 3 / 2, 2s);
  return true;
}

std::string dashboard_address(std::string_view url, std::string_view project, std::string_view path) {
  return fmt::format("{}/#/p/{}{}", without_final_slash(url), http::escape(project), path);
}

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return std::iscntrl(byte) && byte != '\n'; }, ' ');
  return text;
}

}  // namespace opflake::ci
