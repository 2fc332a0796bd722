#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

#include "server/api/metrics.hpp"
#include "server/api/resources.hpp"
#include "server/api/routes.hpp"
#include "server/app/access.hpp"
#include "server/app/deletion.hpp"
#include "server/app/margins.hpp"
#include "server/app/runs.hpp"
#include "server/app/uploads.hpp"
#include "server/app/waivers.hpp"

namespace opflake {
BOOST_DESCRIBE_STRUCT(Run, (),
                      (id, commit, branch, tag, job, run, attempt, url, started, received, machine, counts, pending,
                       rejected, workflow, variant, status, selects, occasional, state, complete, dismissed))
}

namespace opflake::api {
namespace {

constexpr std::size_t kMostUploadBytes = 256 << 20;
constexpr std::size_t kMostMarginBytes = 8 << 20;
constexpr std::size_t kLargeUploadBytes = 1 << 20;

enum class RunOrder { newest, oldest };
constexpr auto names_of(RunOrder) { return name_list("newest", "oldest"); }

std::vector<std::string> commits_in(const Call& call, std::string_view name) {
  std::vector<std::string> commits;
  boost::split(commits, call.text(name), boost::is_any_of(", \r\n"));
  std::erase(commits, "");
  return commits;
}

// What places a run comes first, so that it is known for the refusal of one that fails on a later parameter.
void read_query(const Call& call, app::Upload& upload) {
  Run& run = upload.stated;
  run.commit = boost::trim_copy(call.text("commit"));
  run.branch = call.text("branch");
  run.tag = call.text("tag");
  run.workflow = call.text("workflow");
  run.job = call.text("job");
  run.variant = call.text("variant");
  run.run = call.text("run");
  run.machine = {.cpu = call.text("cpu"), .vendor = call.text("vendor"), .cap = call.text("cap")};
  run.attempt = call.number("attempt");
  run.machine.onednn = call.flag("onednn");
  upload.begun = call.text("begun");
  upload.ancestry = {commits_in(call, "parents"), commits_in(call, "ancestors")};
  if (const std::string started = call.text("started"); !started.empty()) run.started = parse_time(started);
  run.machine.isa = call.choice<Isa>("isa");
  run.status = call.number("status", INT32_MIN, INT32_MAX);
  run.selects = call.flag("selects").value_or(false);
  run.occasional = call.flag("occasional").value_or(false);
  // The dashboard links to it.
  const std::string url = call.text("url");
  if (!url.empty() && !url.starts_with("https://") && !url.starts_with("http://"))
    throw InputError("url must begin with http:// or https://");
  run.url = url;
}

app::Upload upload_for(const Call& call) {
  return {.project = call.project(),
          .identity = json::to_text(call.request.query),
          .may_create_project = call.token.scope == Scope::admin};
}

app::Receipt accept_or_refuse(Call& call) {
  app::Upload upload = upload_for(call);
  try {
    read_query(call, upload);
    if (const std::string cause = call.text("missing"); !cause.empty()) throw InputError(cause);
    if (call.request.is_too_large) throw LimitError(fmt::format("an upload is at most {} bytes", kMostUploadBytes));
    app::Upload whole = upload;
    whole.bytes = std::move(call.request.body);
    return app::accept_upload(call.app, std::move(whole));
  } catch (const InputError& error) {
    app::note_refusal(call.app, upload, error.what());
    throw;
  }
}

http::Response post_begun(Call& call) {
  app::Upload upload = upload_for(call);
  read_query(call, upload);
  const app::Receipt receipt = app::announce_run(call.app, upload);
  return json_reply(json::encode(receipt.run), receipt.is_new ? 201 : 200);
}

http::Response post_run(Call& call) {
  const bool large = call.request.body.size() > kLargeUploadBytes;
  const app::Receipt receipt = accept_or_refuse(call);
  if (large) call.app.notice_large_upload();
  if (receipt.is_new) call.metrics.count_results(receipt.run.counts.total);
  http::Response response = json_reply(json::encode(receipt.run), receipt.is_new ? 201 : 200);
  response.headers["location"] = fmt::format("runs/{}", receipt.run.id);
  return response;
}

http::Response get_runs(Call& call) {
  if (call.choice<RunState>("state") == RunState::gone) throw InputError("state takes stored, begun or refused");
  app::ProjectSnapshot snapshot(call.app, call.project());
  const store::RunFilter filter{.branch = call.text("branch"),
                                .job = call.text("job"),
                                .isa = call.choice<Isa>("isa"),
                                .only_failed = call.flag("failed").value_or(false),
                                .oldest_first = call.choice<RunOrder>("sort") == RunOrder::oldest,
                                .state = call.choice<RunState>("state").value_or(RunState::stored)};
  return list_reply(call, app::list_runs(snapshot, call.text("commit"), filter, call.paging()),
                    {"id", "started", "commit", "branch", "job", "attempt", "machine.cpu", "machine.isa",
                     "counts.total", "counts.failed", "counts.skipped", "pending"});
}

http::Response get_run(Call& call) {
  return json_reply(json::encode(app::ProjectSnapshot(call.app, call.project()).run(call.id())));
}

http::Response post_margins(Call& call) {
  const auto margins = json::decode<Margins>(json::parse(call.request.body, "the body"));
  return json_reply(json::object{{"kept", app::keep_margins(call.app, call.project(), call.id(), margins)}});
}

http::Response post_dismissal(Call& call) {
  return json_reply(json::encode(app::dismiss_run(call.app, call.project(), call.id(), app::actor_of(call.token))));
}

http::Response delete_run(Call& call) {
  return json_reply(json::encode(app::delete_run(call.app, call.project(), call.id(), app::actor_of(call.token))));
}

}  // namespace

std::vector<Route> run_routes() {
  return {
      {"POST", "/api/v1/projects/{project}/runs", Scope::upload, post_run, kMostUploadBytes, true, true},
      {"GET", "/api/v1/projects/{project}/runs", Scope::read, get_runs},
      {"GET", "/api/v1/projects/{project}/runs/{id}", Scope::read, get_run},
      {"POST", "/api/v1/projects/{project}/begun", Scope::upload, post_begun},
      {"POST", "/api/v1/projects/{project}/runs/{id}/margins", Scope::upload, post_margins, kMostMarginBytes, true},
      {"POST", "/api/v1/projects/{project}/runs/{id}/dismiss", Scope::admin, post_dismissal},
      {"DELETE", "/api/v1/projects/{project}/runs/{id}", Scope::admin, delete_run},
  };
}

}  // namespace opflake::api
