#include "server/api/routes.hpp"
#include "server/app/access.hpp"
#include "server/app/snapshot.hpp"
#include "server/app/webhooks.hpp"
#include "storage/json/time.hpp"

namespace opflake {
BOOST_DESCRIBE_STRUCT(Event, (), (commit, branch, tag, base, workflow, run, job, attempt, url))
BOOST_DESCRIBE_STRUCT(Delivery, (),
                      (id, provider, event, received, state, tries, due, error, runs, notes, status, status_error))
namespace app {
BOOST_DESCRIBE_STRUCT(WebhookCall, (), (provider, received, outcome, detail, delivery))
}
}  // namespace opflake

namespace opflake::api {
namespace {

constexpr std::size_t kMostWebhookBytes = 25 << 20;

http::Response post_webhook(Call& call) try {
  const auto provider = parse_name<ci::Provider>(call.places.at("provider"));
  if (!provider) throw NotFound("the provider must be one of " + listed_names<ci::Provider>());
  const http::Request& request = call.request;
  const app::WebhookCall answer = app::receive_webhook(call.app, call.project(), *provider,
                                                       {request.headers, request.query, request.body, Time::now()});
  return json_reply(json::object{{"outcome", name_of(answer.outcome)}, {"id", json::encode(answer.delivery)}},
                    answer.outcome == app::CallOutcome::stored ? 202 : 200);
} catch (const app::Unproven& error) {
  return http::problem(401, error.what());
}

http::Response get_webhooks(Call& call) {
  std::vector<json::value> configured;
  const app::ProjectSnapshot snapshot(call.app, call.project());
  for (const auto& [provider, settings] : snapshot.settings().providers) {
    configured.emplace_back(json::object{
        {"provider", name_of(provider)}, {"repository", settings.repository}, {"post_status", settings.post_status}});
  }
  const Config& config = call.app.config();
  const std::string config_path = config.file.empty() ? "" : std::filesystem::absolute(config.file).string();
  return list_reply(call, page_by_position(configured, call.paging()), {"provider", "repository", "post_status"},
                    {{"calls", json::encode(call.app.cache(snapshot.project().id).webhook_calls.all())},
                     {"public_url", config.public_url},
                     {"config_file", call.token.scope == Scope::admin ? json::value(config_path) : json::value()}});
}

http::Response get_deliveries(Call& call) {
  return list_reply(
      call,
      app::list_deliveries(call.app, call.project(), {call.choice<DeliveryState>("state"), call.text("commit")},
                           call.paging()),
      {"id", "received", "provider", "event.commit", "event.run", "state", "error", "status", "status_error"});
}

http::Response post_delivery_retry(Call& call) {
  return json_reply(json::encode(app::retry_delivery(call.app, call.project(), call.id())), 202);
}

http::Response delete_delivery(Call& call) {
  return json_reply(
      json::encode(app::dismiss_delivery(call.app, call.project(), call.id(), app::actor_of(call.token))));
}

}  // namespace

std::vector<Route> webhook_routes() {
  return {
      {"POST", "/api/v1/projects/{project}/webhooks/{provider}", std::nullopt, post_webhook, kMostWebhookBytes},
      {"GET", "/api/v1/projects/{project}/webhooks", Scope::read, get_webhooks},
      {"GET", "/api/v1/projects/{project}/deliveries", Scope::read, get_deliveries},
      {"POST", "/api/v1/projects/{project}/deliveries/{id}/retry", Scope::upload, post_delivery_retry},
      {"DELETE", "/api/v1/projects/{project}/deliveries/{id}", Scope::admin, delete_delivery},
  };
}

}  // namespace opflake::api
