#include <fmt/format.h>

#include "server/api/resources.hpp"
#include "server/api/routes.hpp"
#include "server/app/job_planner.hpp"
#include "server/app/overview.hpp"
#include "server/app/runs.hpp"
#include "server/app/settler.hpp"
#include "storage/model/words.hpp"

namespace opflake::api {
namespace {

constexpr int kMostRecentCommits = 1000;

std::optional<std::int64_t> cluster_signature(const Call& call) {
  const std::string cluster = call.text("cluster");
  if (cluster.empty()) return std::nullopt;
  const auto signature = whole_number<std::uint64_t>(cluster, 16);
  if (!signature) throw InputError("cluster must be a finding's `cluster`");
  return *signature;
}

std::optional<std::optional<Isa>> level_in_ci(const Call& call) {
  if (call.text("ran_at").empty()) return std::nullopt;
  return std::make_optional(call.text("ran_at") == "unknown" ? std::nullopt : call.choice<Isa>("ran_at"));
}

http::Response get_findings(Call& call) {
  const app::FindingQuery query{
      .filter = {.part_of_name = call.search_text(),
                 .class_ = call.choice<Class>("class"),
                 .severity = call.choice<Severity>("severity"),
                 .isa = call.choice<Isa>("isa"),
                 .ran_at = level_in_ci(call),
                 .signature = cluster_signature(call),
                 .branch = call.text("branch"),
                 .job = call.text("job"),
                 .order = call.choice<store::FailureOrder>("sort").value_or(store::FailureOrder::newest)},
      .run = call.number("run"),
      .commit = call.text("commit"),
      .recent_commits = call.number("recent", 1, kMostRecentCommits),
      .test = call.text("test")};
  if (query.filter.class_ || query.filter.severity) app::settle_if_quick(call.app, call.project());
  app::ProjectSnapshot snapshot(call.app, call.project());
  const auto page = app::list_findings(snapshot, query, call.paging());
  return list_reply(call, page.map([](const app::ShownFinding& shown) { return finding_json(shown); }),
                    {"id", "test", "verdict.class", "verdict.severity", "verdict.basis", "error.value", "error.bound",
                     "machine.isa", "commit", "job", "verdict.summary"});
}

http::Response finding_reply(Call& call, int status) {
  app::ProjectSnapshot snapshot(call.app, call.project());
  return json_reply(finding_json(app::show_finding(snapshot, snapshot.failure(call.id())), {}, Detail::whole), status);
}

http::Response get_finding(Call& call) { return finding_reply(call, 200); }

http::Response get_opcase(Call& call) {
  app::ProjectSnapshot snapshot(call.app, call.project());
  std::string opcase = snapshot.own_finding(snapshot.failure(call.id())).opcase;
  if (opcase.empty()) throw NotFound("this finding has no op case: its failure names no op that opflake knows");
  return {.body = std::move(opcase),
          .headers = {{"content-disposition", fmt::format("attachment; filename=\"case-{}.json\"", call.id())}}};
}

http::Response post_replay(Call& call) {
  app::replay_again(call.app, call.project(), call.id());
  return finding_reply(call, 202);
}

http::Response get_clusters(Call& call) {
  app::ProjectSnapshot snapshot(call.app, call.project());
  const auto commits = app::commits_in_scope(snapshot, call.text("commit"), call.text("branch"),
                                             call.number("recent", 1, kMostRecentCommits));
  const auto page = app::list_clusters(snapshot, commits, call.paging()).map([](const app::Cluster& cluster) {
    return finding_json(
        cluster.worst,
        {{"failures", cluster.failures}, {"tests", cluster.tests}, {"ran_at", json::encode(cluster.ran_at)}});
  });
  return list_reply(
      call, page, {"cluster", "failures", "tests", "op", "dtype", "machine.isa", "verdict.class", "test", "signature"},
      {{"commits", commits.size()}});
}

http::Response get_attention(Call& call) {
  app::settle_if_quick(call.app, call.project());
  app::ProjectSnapshot snapshot(call.app, call.project());
  const auto page =
      app::needs_attention(snapshot, call.text("branch"), call.paging()).map([](const app::OpenFinding& attention) {
        return finding_json(attention.shown, {{"new", attention.is_new}});
      });
  return list_reply(call, page, {"test", "new", "verdict.class", "verdict.severity", "commit", "verdict.summary"});
}

}  // namespace

std::vector<Route> finding_routes() {
  return {
      {"GET", "/api/v1/projects/{project}/findings", Scope::read, get_findings},
      {"GET", "/api/v1/projects/{project}/findings/{id}", Scope::read, get_finding},
      {"GET", "/api/v1/projects/{project}/findings/{id}/opcase", Scope::read, get_opcase},
      {"POST", "/api/v1/projects/{project}/findings/{id}/replay", Scope::upload, post_replay},
      {"GET", "/api/v1/projects/{project}/clusters", Scope::read, get_clusters},
      {"GET", "/api/v1/projects/{project}/attention", Scope::read, get_attention},
  };
}

}  // namespace opflake::api
