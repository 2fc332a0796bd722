#include <fmt/format.h>

#include "server/api/metrics.hpp"
#include "server/api/resources.hpp"
#include "server/api/routes.hpp"
#include "server/app/runs.hpp"
#include "server/app/uploads.hpp"

namespace opflake {
BOOST_DESCRIBE_STRUCT(Run, (),
                      (id, commit, branch, tag, job, run, attempt, url, started, received, machine, counts, pending,
                       rejected))
}

namespace opflake::api {
namespace {

constexpr std::size_t kMostUploadBytes = 256 << 20;
constexpr std::size_t kLargeUploadBytes = 1 << 20;

enum class RunOrder { newest, oldest };
constexpr auto names_of(RunOrder) { return name_list("newest", "oldest"); }

Run stated_run(const Call& call) {
  Run run{.commit = call.text("commit"),
          .branch = call.text("branch"),
          .tag = call.text("tag"),
          .job = call.text("job"),
          .run = call.text("run"),
          .attempt = call.number("attempt"),
          .url = call.text("url"),
          .machine = {.cpu = call.text("cpu"),
                      .vendor = call.text("vendor"),
                      .isa = call.choice<Isa>("isa"),
                      .onednn = call.flag("onednn")}};
  if (const std::string started = call.text("started"); !started.empty()) run.started = parse_time(started);
  // The dashboard links to it.
  if (!run.url.empty() && !run.url.starts_with("https://") && !run.url.starts_with("http://")) {
    throw InputError("url must begin with http:// or https://");
  }
  return run;
}

http::Response post_run(Call& call) {
  const bool large = call.request.body.size() > kLargeUploadBytes;
  const app::Receipt receipt = app::accept_upload(call.app, {.project = call.project(),
                                                             .bytes = std::move(call.request.body),
                                                             .stated = stated_run(call),
                                                             .identity = json::to_text(call.request.query),
                                                             .may_create_project = call.token.scope == Scope::admin});
  if (large) call.app.notice_large_upload();
  if (receipt.is_new) call.metrics.count_results(receipt.run.counts.total);
  http::Response response = json_reply(json::encode(receipt.run), receipt.is_new ? 201 : 200);
  response.headers["location"] = fmt::format("runs/{}", receipt.run.id);
  return response;
}

http::Response get_runs(Call& call) {
  app::Reading reading(call.app, call.project());
  const store::RunFilter filter{.branch = call.text("branch"),
                                .job = call.text("job"),
                                .isa = call.choice<Isa>("isa"),
                                .only_failed = call.flag("failed").value_or(false),
                                .oldest_first = call.choice<RunOrder>("sort") == RunOrder::oldest};
  return list_reply(call, app::list_runs(reading, call.text("commit"), filter, call.paging()),
                    {"id", "started", "commit", "branch", "job", "attempt", "machine.cpu", "machine.isa",
                     "counts.total", "counts.failed", "counts.skipped", "pending"});
}

http::Response get_run(Call& call) {
  return json_reply(json::encode(app::Reading(call.app, call.project()).run(call.id())));
}

}  // namespace

std::vector<Route> run_routes() {
  return {
      {"POST", "/api/v1/projects/{project}/runs", Scope::upload, post_run, kMostUploadBytes, true},
      {"GET", "/api/v1/projects/{project}/runs", Scope::read, get_runs},
      {"GET", "/api/v1/projects/{project}/runs/{id}", Scope::read, get_run},
  };
}

}  // namespace opflake::api
