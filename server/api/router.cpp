#include "server/api/router.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/url/parse.hpp>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>

#include "server/api/routes.hpp"
#include "server/app/access.hpp"
#include "storage/secrets/mask.hpp"

namespace opflake::api {
namespace {

using PathParameters = std::map<std::string_view, std::string>;

std::optional<PathParameters> places_in(std::string_view pattern, std::span<const std::string> path) {
  PathParameters places;
  for (const std::string& segment : path) {
    if (pattern.size() <= 1) return std::nullopt;
    const std::string_view wanted = pattern.substr(1, pattern.find('/', 1) - 1);
    pattern.remove_prefix(wanted.size() + 1);
    if (wanted.starts_with('{') && !segment.empty()) {
      places[wanted.substr(1, wanted.size() - 2)] = segment;
    } else if (wanted != segment) {
      return std::nullopt;
    }
  }
  return pattern.size() <= 1 ? std::optional(places) : std::nullopt;
}

std::string_view bearer_of(const http::Request& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view header = request.header("authorization");
  return boost::istarts_with(header, kScheme) ? header.substr(kScheme.size()) : "";
}

// Empty if the token may use the route.
std::string denial(const Token& token, Scope needed, const PathParameters& places) {
  const auto project = places.find("project");
  const bool outside_projects = project == places.end();
  if (token.project && !outside_projects && *token.project != project->second)
    return fmt::format("this token is for the project {}, not {}", *token.project, project->second);
  if (token.project && outside_projects && needed >= Scope::admin) return "this route needs a token for all projects";
  const bool enough =
      token.scope == needed || token.scope == Scope::admin || (token.scope == Scope::upload && needed == Scope::read);
  return enough ? ""
                : fmt::format("this route needs the {} scope, and this token has {}", name_of(needed),
                              name_of(token.scope));
}

http::Response problem_of_exception(const http::Request& request) {
  try {
    throw;
  } catch (const NotFound& error) {
    return http::problem(404, error.what());
  } catch (const LimitError& error) {
    return http::problem(413, error.what());
  } catch (const InputError& error) {
    return http::problem(400, error.what());
  } catch (const Unavailable& error) {
    return http::problem(503, error.what());
  } catch (const std::bad_alloc&) {
    return http::problem(503, "the daemon is short of memory");
  } catch (const std::exception& error) {
    spdlog::error("request {}: {}", request.id, error.what());
    return http::problem(500,
                         fmt::format("an error in the daemon; its log has the cause under request {}", request.id));
  }
}

}  // namespace

struct Router::Match {
  const Route* route = nullptr;
  PathParameters places;
  Token token;
  std::optional<http::Response> refusal;
};

Router::Router(app::App& app) : app_(app) {
  const std::string& url = app.config().public_url;
  if (url.empty()) return;
  const auto address = boost::urls::parse_uri(url);
  if (!address) throw InputError(fmt::format("public_url is not a URL: {}", url));
  for (std::string segment : address->segments()) {
    if (!segment.empty()) base_path_.push_back(std::move(segment));
  }
}

Router::Match Router::match(const http::Request& request) const try {
  std::span<const std::string> path = request.path;
  if (std::ranges::equal(base_path_, path | std::views::take(base_path_.size()))) {
    path = path.subspan(base_path_.size());
    // The dashboard's addresses are relative, so its own must end in a slash.
    if (path.empty() && !base_path_.empty()) {
      return {.refusal = http::Response{308, "text/plain", "", {{"location", http::escape(base_path_.back()) + "/"}}}};
    }
  }
  if (!path.empty() && path.back().empty()) path = path.first(path.size() - 1);

  Match found;
  std::vector<std::string_view> methods;
  for (const Route& route : route_table()) {
    std::optional<PathParameters> places = places_in(route.path, path);
    if (!places) continue;
    methods.push_back(route.method);
    if (route.method == request.method || (route.method == "GET" && request.method == "HEAD")) {
      found = {&route, std::move(*places)};
      break;
    }
  }
  if (methods.empty()) {
    found.refusal = http::problem(404, "there is no such route");
  } else if (!found.route) {
    found.refusal = http::problem(405, fmt::format("this route takes {}", fmt::join(methods, " and ")));
    found.refusal->headers["allow"] = fmt::format("{}", fmt::join(methods, ", "));
  } else if (const std::optional<Scope> needed = found.route->scope) {
    const std::optional<Token> token = app::authenticate(app_, bearer_of(request));
    if (!token) {
      found.refusal = http::problem(401, "send a token that is in force, as \"Authorization: Bearer TOKEN\"");
    } else if (const std::string reason = denial(*token, *needed, found.places); !reason.empty()) {
      found.refusal = http::problem(403, reason);
    } else {
      found.token = *token;
    }
  }
  return found;
} catch (...) {
  return {.refusal = problem_of_exception(request)};
}

http::Admission Router::admit(const http::Request& request) {
  const Metrics::Timing timing(metrics_, request);
  Match found = match(request);
  if (!found.refusal)
    return {.most_body_bytes = found.route->most_body_bytes,
            .bulk = found.route->bulk,
            .sees_too_large = found.route->sees_too_large};
  timing.record(found.route ? found.route->path : "", found.refusal->status);
  return {std::move(found.refusal)};
}

http::Response Router::respond(http::Request& request) {
  const Metrics::Timing timing(metrics_, request);
  Match found = match(request);
  http::Response response;
  try {
    Call call{app_, metrics_, request, std::move(found.places), std::move(found.token)};
    response = found.refusal ? std::move(*found.refusal) : found.route->handle(call);
  } catch (...) {
    response = problem_of_exception(request);
  }
  // What is stored is masked already, but for the shapes that were not known then, and the results of reruns.
  if (found.route && found.route->scope == Scope::read) response.body = masked(std::move(response.body));
  response.headers.try_emplace("cache-control", "no-store");
  timing.record(found.route ? found.route->path : "", response.status);
  return response;
}

}  // namespace opflake::api
