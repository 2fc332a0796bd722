#include "server/api/routes.hpp"
#include "server/app/access.hpp"
#include "server/app/deletion.hpp"
#include "storage/json/time.hpp"

namespace opflake {
BOOST_DESCRIBE_STRUCT(Token, (), (id, project, name, scope, created, revoked))
BOOST_DESCRIBE_STRUCT(AuditEntry, (), (id, time, actor, action, detail))
}  // namespace opflake

namespace opflake::api {
namespace {

struct TokenRequest {
  std::string name;
  std::optional<Scope> scope;
};
BOOST_DESCRIBE_STRUCT(TokenRequest, (), (name, scope))

struct ProjectName {
  std::string name;
};
BOOST_DESCRIBE_STRUCT(ProjectName, (), (name))

http::Response get_session(Call& call) { return json_reply(json::encode(call.token)); }

http::Response get_projects(Call& call) {
  std::vector<ProjectName> visible;
  for (const std::string& name : app::project_names(call.app)) {
    if (call.token.project.value_or(name) == name) visible.push_back({name});
  }
  return list_reply(call, page_by_position(visible, call.paging()), {"name"});
}

http::Response post_project(Call& call) {
  const auto project = call.body<ProjectName>();
  return json_reply(json::encode(project),
                    app::create_project(call.app, project.name, app::actor_of(call.token)) ? 201 : 200);
}

http::Response delete_project(Call& call) {
  app::delete_project(call.app, call.project(), app::actor_of(call.token));
  return json_reply(json::encode(ProjectName{call.project()}));
}

http::Response get_tokens(Call& call) {
  return list_reply(call, app::list_tokens(call.app, call.project(), call.paging()),
                    {"id", "name", "scope", "created", "revoked"});
}

http::Response post_token(Call& call) {
  const auto request = call.body<TokenRequest>();
  if (!request.scope) throw InputError("a token needs a scope: " + listed_names<Scope>());
  const app::IssuedToken issued =
      app::issue_token(call.app, call.project(), request.name, *request.scope, app::actor_of(call.token));
  json::value token = json::encode(issued.token);
  token.get_object()["token"] = issued.secret;
  return json_reply(token, 201);
}

http::Response delete_token(Call& call) {
  return json_reply(json::encode(app::revoke_token(call.app, call.project(), call.id(), app::actor_of(call.token))));
}

http::Response get_audit(Call& call) {
  return list_reply(call, app::list_audit(call.app, call.project(), call.paging()),
                    {"time", "actor", "action", "detail"});
}

}  // namespace

std::vector<Route> access_routes() {
  return {
      {"GET", "/api/v1/session", Scope::read, get_session},
      {"GET", "/api/v1/projects", Scope::read, get_projects},
      {"POST", "/api/v1/projects", Scope::admin, post_project},
      {"DELETE", "/api/v1/projects/{project}", Scope::admin, delete_project},
      {"GET", "/api/v1/tokens", Scope::admin, get_tokens},
      {"POST", "/api/v1/tokens", Scope::admin, post_token},
      {"DELETE", "/api/v1/tokens/{id}", Scope::admin, delete_token},
      {"GET", "/api/v1/audit", Scope::admin, get_audit},
      {"GET", "/api/v1/projects/{project}/tokens", Scope::admin, get_tokens},
      {"POST", "/api/v1/projects/{project}/tokens", Scope::admin, post_token},
      {"DELETE", "/api/v1/projects/{project}/tokens/{id}", Scope::admin, delete_token},
      {"GET", "/api/v1/projects/{project}/audit", Scope::read, get_audit},
  };
}

}  // namespace opflake::api
