#include "server/api/resources.hpp"
#include "server/api/routes.hpp"
#include "server/app/access.hpp"
#include "server/app/quarantines.hpp"
#include "server/app/waivers.hpp"
#include "storage/json/time.hpp"

namespace opflake {
BOOST_DESCRIBE_STRUCT(Quarantine, (), (id, test, finding, owner, reason, isa, created, expires, lifted))
BOOST_DESCRIBE_STRUCT(Retirement, (), (id, job, workflow, variant, cap, onednn, except_on, reason, created))
BOOST_DESCRIBE_STRUCT(Acceptance, (), (variant, before, after))
}  // namespace opflake

namespace opflake::app {
BOOST_DESCRIBE_STRUCT(QuarantineRequest, (), (finding, test, owner, reason, isa, expires))
BOOST_DESCRIBE_STRUCT(AcceptanceRequest, (), (commit, base, reason))
}  // namespace opflake::app

namespace opflake::api {
namespace {

http::Response get_quarantines(Call& call) {
  const bool all = call.flag("all").value_or(false);
  return list_reply(call, app::list_quarantines(call.app, call.project(), all, call.paging()),
                    {"id", "test", "isa", "owner", "reason", "created", "expires", "lifted"});
}

http::Response post_quarantine(Call& call) {
  const auto request = call.body<app::QuarantineRequest>();
  return json_reply(json::encode(app::add_quarantine(call.app, call.project(), request, app::actor_of(call.token))),
                    201);
}

http::Response delete_quarantine(Call& call) {
  return json_reply(json::encode(app::lift_quarantine(call.app, call.project(), call.id(), app::actor_of(call.token))));
}

http::Response get_retirements(Call& call) {
  return list_reply(call, page_by_position(app::list_retirements(call.app, call.project()), call.paging()),
                    {"id", "job", "workflow", "variant", "cap", "onednn", "except_on", "reason", "created"});
}

http::Response post_retirement(Call& call) {
  const auto request = call.body<Retirement>();
  return json_reply(json::encode(app::retire_job(call.app, call.project(), request, app::actor_of(call.token))), 201);
}

http::Response delete_retirement(Call& call) {
  return json_reply(json::encode(app::lift_retirement(call.app, call.project(), call.id(), app::actor_of(call.token))));
}

http::Response post_acceptance(Call& call) {
  const auto request = call.body<app::AcceptanceRequest>();
  const auto accepted = app::accept_smaller_suites(call.app, call.project(), request, app::actor_of(call.token));
  return json_reply(json::object{{"accepted", json::encode(accepted)}}, 201);
}

}  // namespace

std::vector<Route> waiver_routes() {
  return {
      {"GET", "/api/v1/projects/{project}/quarantines", Scope::read, get_quarantines},
      {"POST", "/api/v1/projects/{project}/quarantines", Scope::admin, post_quarantine},
      {"DELETE", "/api/v1/projects/{project}/quarantines/{id}", Scope::admin, delete_quarantine},
      {"GET", "/api/v1/projects/{project}/retirements", Scope::read, get_retirements},
      {"POST", "/api/v1/projects/{project}/retirements", Scope::admin, post_retirement},
      {"DELETE", "/api/v1/projects/{project}/retirements/{id}", Scope::admin, delete_retirement},
      {"POST", "/api/v1/projects/{project}/acceptances", Scope::admin, post_acceptance},
  };
}

}  // namespace opflake::api
