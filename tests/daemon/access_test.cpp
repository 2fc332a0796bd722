#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "server/api/routes.hpp"
#include "tests/support/daemon.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test {
namespace {

std::string example_path(const api::Route& route, std::string_view id) {
  std::string path;
  for (std::string_view rest = route.path; !rest.empty();) {
    const std::size_t open = rest.find('{');
    path += rest.substr(0, open);
    if (open == std::string_view::npos) break;
    path += rest.substr(open).starts_with("{project}") ? "demo" : id;
    rest.remove_prefix(rest.find('}') + 1);
  }
  return path;
}

json::value issue(const Daemon& daemon, const std::string& path, std::string_view scope) {
  return daemon.post(path, fmt::format(R"({{"name": "ci", "scope": "{}"}})", scope));
}

std::string secret_of(const json::value& token) { return json::decode<std::string>(token.at("token")); }

TEST(Access, EveryRouteRefusesEveryLesserToken) {
  const Daemon daemon({.config = "[projects.demo]\n[projects.other]\n"});
  const json::value revoked = issue(daemon, "/api/v1/tokens", "admin");
  ASSERT_EQ(daemon.call("DELETE", "/api/v1/tokens/" + json::print(revoked.at("id"))).status, 200);
  const std::string stranger = secret_of(issue(daemon, "/api/v1/projects/other/tokens", "admin"));
  const std::map<Scope, std::string> tokens{{Scope::read, secret_of(issue(daemon, "tokens", "read"))},
                                            {Scope::upload, secret_of(issue(daemon, "tokens", "upload"))},
                                            {Scope::admin, secret_of(issue(daemon, "tokens", "admin"))},
                                            {Scope::worker, secret_of(issue(daemon, "/api/v1/tokens", "worker"))}};
  const std::map<Scope, std::set<Scope>> admitted_in_project{{Scope::read, {Scope::read, Scope::upload, Scope::admin}},
                                                             {Scope::upload, {Scope::upload, Scope::admin}},
                                                             {Scope::admin, {Scope::admin}}};
  const std::map<Scope, std::set<Scope>> admitted_outside{
      {Scope::read, {Scope::read, Scope::upload, Scope::admin}}, {Scope::admin, {}}, {Scope::worker, {Scope::worker}}};

  for (const api::Route& route : api::route_table()) {
    SCOPED_TRACE(fmt::format("{} {}", route.method, route.path));
    if (!route.scope) {
      EXPECT_TRUE(!route.path.starts_with("/api/") || route.path.ends_with("/webhooks/{provider}"));
      continue;
    }
    const auto status = [&](const std::string& token) {
      return daemon
          .call(std::string(route.method), example_path(route, "999"), route.method == "POST" ? "{}" : "", token)
          .status;
    };
    const bool in_project = route.path.find("{project}") != std::string_view::npos;
    EXPECT_EQ(status(""), 401);
    EXPECT_EQ(status("opf_guess"), 401);
    EXPECT_EQ(status(secret_of(revoked)), 401);
    EXPECT_EQ(status(stranger) == 403, in_project || route.scope != Scope::read);
    for (const auto& [scope, token] : tokens) {
      const bool admitted = (in_project ? admitted_in_project : admitted_outside).at(*route.scope).contains(scope);
      const int got = status(token);
      EXPECT_TRUE(admitted ? got != 401 && got != 403 && got < 500 : got == 403) << name_of(scope) << " got " << got;
    }
  }
}

TEST(Access, AnIdDoesNotReachIntoAnotherProject) {
  const Daemon daemon({.config = "[projects.other]\n"});
  daemon.upload(junit_of({{"test_a", wrong_result_text()}}));
  const json::value token = issue(daemon, "tokens", "read");
  for (const char* path : {"runs/1", "findings/1", "findings/1/opcase", "history?test=suite.test_a"}) {
    EXPECT_EQ(daemon.call("GET", std::string("/api/v1/projects/other/") + path).status, 404) << path;
  }
  EXPECT_TRUE(daemon.items("/api/v1/projects/other/findings?run=1").empty());
  EXPECT_EQ(daemon.call("DELETE", "/api/v1/projects/other/tokens/" + json::print(token.at("id"))).status, 404);
  EXPECT_EQ(json::print(daemon.call("GET", "/api/v1/projects", "", secret_of(token)).json().at("items")),
            R"([{"name":"demo"}])");
}

TEST(Access, TheAdminTokenIsPrivateAndCanBeReplaced) {
  Daemon daemon;
  const std::string first = daemon.token();
  const std::filesystem::path file = daemon.data() / "admin.token";
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms(0600));
  wait_until("the link", [&] { return daemon.output().find(daemon.url() + "/?token=" + first) != std::string::npos; });
  daemon.stop();
  EXPECT_EQ(read_file(daemon.data() / "opflake.db").find(first), std::string::npos);

  daemon.start();
  EXPECT_EQ(daemon.token(), first);
  daemon.call("GET", "/no-such-page?token=" + first);
  EXPECT_THAT(daemon.output(),
              testing::AllOf(testing::HasSubstr("no-such-page"), testing::Not(testing::HasSubstr(first))));
  daemon.stop();

  std::filesystem::remove(file);
  daemon.start();
  EXPECT_EQ(daemon.call("GET", "/api/v1/session", "", first).status, 401);
  EXPECT_EQ(daemon.get("/api/v1/session").at("scope"), "admin");
}

TEST(Routes, TellAWrongMethodFromAWrongPath) {
  const Daemon daemon;
  EXPECT_EQ(daemon.call("GET", "/api/v1/nothing").status, 404);
  const Answer answer = daemon.call("PUT", "runs");
  EXPECT_EQ(answer.status, 405);
  EXPECT_EQ(answer.headers.at("allow"), "POST, GET");
}

// The members that a schema gives this object, through references and compositions.
json::object members_of(const json::value& document, const json::value& schema, const json::object& reply) {
  const json::object& keywords = schema.as_object();
  json::object members;
  const auto take = [&](const json::object& more) { members.insert(more.begin(), more.end()); };
  if (const json::value* reference = keywords.if_contains("$ref"))
    take(members_of(document, document.at_pointer(reference->as_string().subview(1)), reply));
  if (const json::value* parts = keywords.if_contains("allOf")) {
    for (const json::value& part : parts->as_array()) take(members_of(document, part, reply));
  }
  if (const json::value* choices = keywords.if_contains("anyOf")) {
    const auto fit = [&](const json::value& choice) {
      const json::object offered = members_of(document, choice, reply);
      const auto held =
          std::ranges::count_if(offered, [&](const auto& member) { return reply.contains(member.key()); });
      return std::pair(held, held - std::ssize(offered));
    };
    take(members_of(document, *std::ranges::max_element(choices->as_array(), {}, fit), reply));
  }
  if (const json::value* properties = keywords.if_contains("properties")) take(properties->as_object());
  return members;
}

void expect_described(const json::value& document, const json::value& schema, const json::value& reply) {
  if (reply.is_array()) {
    for (const json::value& item : reply.as_array()) expect_described(document, schema.at("items"), item);
  }
  if (!reply.is_object()) return;
  const json::object members = members_of(document, schema, reply.get_object());
  if (members.empty()) return;
  EXPECT_EQ(reply.as_object().size(), members.size()) << json::print(reply);
  for (const auto& member : reply.as_object()) {
    ASSERT_TRUE(members.contains(member.key())) << member.key();
    expect_described(document, members.at(member.key()), member.value());
  }
}

TEST(OpenApi, DescribesEveryRouteAndItsReply) {
  const Daemon daemon;
  daemon.upload(junit_of({{"test_a", wrong_result_text()}, {"test_b", wrong_result_text()}}), "commit=c1");
  daemon.upload(matmul_case("too_tight", 1, 0), "commit=c1");
  daemon.await_replays();
  const json::value document = daemon.get("/api/v1/openapi.json");

  std::size_t operations = 0;
  for (const auto& path : document.at("paths").as_object()) operations += path.value().as_object().size();
  EXPECT_EQ(operations, api::route_table().size());
  for (const api::Route& route : api::route_table()) {
    SCOPED_TRACE(fmt::format("{} {}", route.method, route.path));
    std::string method(route.method);
    for (char& letter : method) letter = std::tolower(letter);
    const json::value& operation = document.at("paths").at(route.path).at(method);
    EXPECT_EQ(json::print(operation.at("security")),
              route.scope ? fmt::format(R"([{{"token":["{}"]}}])", name_of(*route.scope)) : "[]");
    if (method != "get") continue;
    const Answer answer = daemon.call("GET", example_path(route, "1") + "?commit=c1&head=c1&test=suite.test_a");
    if (answer.status != 200 || answer.headers.at("content-type") != "application/json") continue;
    expect_described(document, operation.at_pointer("/responses/200/content/application~1json/schema"), answer.json());
  }
}

}  // namespace
}  // namespace opflake::test
