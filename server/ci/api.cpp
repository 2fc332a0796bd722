#include "server/ci/api.hpp"

#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <fmt/format.h>

#include "server/ci/payload.hpp"
#include "server/ci/retry.hpp"

namespace opflake::ci {
namespace {

constexpr int kMostPages = 100;
constexpr int kMostRedirects = 5;
constexpr std::size_t kMostJsonBytes = 128 << 20;
constexpr std::chrono::seconds kDownloadTimeout{600};

bool is_absent(const http::Reply& reply) { return reply.status == 404 || reply.status == 410; }

void require_success(const http::Reply& reply, const std::string& path) {
  if (reply.status / 100 == 2) return;
  const std::string what = fmt::format("the provider answered {} for {}", reply.status, path);
  if (is_transient(reply)) {
    if (const auto wait = asked_wait(reply)) throw NotYet(what + ", and asked for a pause", *wait);
    if (reply.status == 429) throw NotYet(what, std::chrono::minutes(1));
  }
  // GitLab answers 409 while another update of a commit's status is under way.
  if (is_transient(reply) || reply.status == 409) throw Unavailable(what);
  throw InputError(what + ": check the configured api, repository and token");
}

json::value json_of(const http::Reply& reply, const std::string& path) {
  require_success(reply, path);
  return json::parse(reply.body, "the provider's answer for " + path);
}

std::string redirect_target(const std::string& from, const std::string& location) {
  const auto base = boost::urls::parse_uri(from);
  const auto reference = boost::urls::parse_uri_reference(location);
  boost::urls::url target;
  if (!base || !reference || !boost::urls::resolve(*base, *reference, target)) {
    throw InputError("the provider redirected a download to something that is not an address");
  }
  if (target.scheme() != "https" && target.scheme() != base->scheme()) {
    throw InputError("the provider redirected a download away from HTTPS");
  }
  // A signed address is passed on byte for byte.
  return reference->has_scheme() ? location : std::string(target.remove_userinfo().buffer());
}

}  // namespace

Api::Api(std::string base, http::Headers credentials, std::stop_token stop)
    : base_(std::move(base)), credentials_(std::move(credentials)), stop_(std::move(stop)) {}

http::Reply Api::send(const std::string& path, http::ClientRequest call) const {
  call.url = base_ + path;
  call.headers.insert(credentials_.begin(), credentials_.end());
  call.stop = stop_;
  return http::send(call);
}

json::value Api::get(const std::string& path) const {
  return json_of(send(path, {.most_reply_bytes = kMostJsonBytes}), path);
}

json::value Api::find(const std::string& path) const {
  const http::Reply reply = send(path, {.most_reply_bytes = kMostJsonBytes});
  return is_absent(reply) || (reply.status == 403 && !is_transient(reply)) ? json::value() : json_of(reply, path);
}

json::array Api::list(const std::string& path, std::string_view pointer) const {
  json::array items;
  // The headers only say whether there is another page. The address in them is not used.
  for (int page = 1; page <= kMostPages; ++page) {
    const char joint = path.find('?') == std::string::npos ? '?' : '&';
    const http::Reply reply =
        send(fmt::format("{}{}per_page=100&page={}", path, joint, page), {.most_reply_bytes = kMostJsonBytes / 8});
    const json::value answer = json_of(reply, path);
    const json::array& more = list_at(answer, pointer);
    items.insert(items.end(), more.begin(), more.end());
    const bool linked = field(reply.headers, "link").find("rel=\"next\"") != std::string::npos;
    if (more.empty() || (!linked && field(reply.headers, "x-next-page").empty())) return items;
  }
  throw LimitError(fmt::format("{} has more than {} pages", path, kMostPages));
}

std::optional<std::string> Api::download(const std::string& path) const {
  std::string url = base_ + path;
  http::Reply reply = send(path, {.timeout = kDownloadTimeout});
  if (is_absent(reply)) return std::nullopt;
  for (int hops = 0; reply.status / 100 == 3 && reply.headers.contains("location"); ++hops) {
    if (hops == kMostRedirects) throw InputError(fmt::format("{} is redirected over {} times", path, kMostRedirects));
    url = redirect_target(url, field(reply.headers, "location"));
    reply = http::send({.url = url, .timeout = kDownloadTimeout, .stop = stop_});
    if (reply.status / 100 == 4) {
      throw NotInStore(fmt::format("the file store answered {} for {}", reply.status, path));
    }
  }
  require_success(reply, path);
  return std::move(reply.body);
}

void Api::post(const std::string& path, const json::object& body) const {
  const std::string text = json::print(body);
  const http::ClientRequest call{.method = "POST",
                                 .headers = {{"content-type", "application/json"}},
                                 .body = text,
                                 .most_reply_bytes = kMostJsonBytes};
  require_success(send(path, call), path);
}

}  // namespace opflake::ci
