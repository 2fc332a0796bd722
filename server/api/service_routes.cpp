#include <fmt/format.h>

#include "server/api/metrics.hpp"
#include "server/api/routes.hpp"
#include "server/app/access.hpp"
#include "storage/model/embedded.hpp"
#include "web/assets.hpp"

namespace opflake::api {

OPFLAKE_EMBEDDED(openapi_json)

namespace {

constexpr std::string_view kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

http::Response asset_reply(const Call& call, std::string_view name) {
  for (const web::Asset& asset : web::assets()) {
    if (asset.name != name) continue;
    const std::string tag = fmt::format("\"{:x}\"", std::hash<std::string_view>()(asset.bytes));
    const bool cached = call.request.header("if-none-match") == tag;
    return {cached ? 304 : 200,
            std::string(asset.content_type),
            std::string(cached ? "" : asset.bytes),
            {{"etag", tag},
             {"cache-control", "no-cache"},
             {"content-security-policy", std::string(kContentPolicy)},
             {"referrer-policy", "no-referrer"}}};
  }
  throw NotFound("there is no such file");
}

http::Response get_dashboard(Call& call) { return asset_reply(call, "index.html"); }

http::Response get_asset(Call& call) { return asset_reply(call, call.places.at("name")); }

http::Response get_health(Call& call) {
  app::project_names(call.app);  // throws if the database cannot be read
  return json_reply(json::object{{"status", "ok"}});
}

http::Response get_metrics(Call& call) {
  return {200, "text/plain; version=0.0.4; charset=utf-8", call.metrics.render(call.app)};
}

http::Response get_openapi(Call& /*call*/) { return {.body = std::string(openapi_json())}; }

}  // namespace

std::vector<Route> service_routes() {
  return {
      {"GET", "/", std::nullopt, get_dashboard},
      {"GET", "/assets/{name}", std::nullopt, get_asset},
      {"GET", "/healthz", std::nullopt, get_health},
      {"GET", "/metrics", std::nullopt, get_metrics},
      {"GET", "/api/v1/openapi.json", Scope::read, get_openapi},
  };
}

}  // namespace opflake::api
