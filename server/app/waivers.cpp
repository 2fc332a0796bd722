#include "server/app/waivers.hpp"

#include <fmt/format.h>

#include "server/app/release.hpp"
#include "server/app/snapshot.hpp"
#include "storage/model/errors.hpp"
#include "storage/sqlite/projects.hpp"
#include "storage/sqlite/runs.hpp"
#include "storage/sqlite/waivers.hpp"

namespace opflake::app {
namespace {

std::string with_reason(std::string detail, std::string_view reason) {
  return reason.empty() ? std::move(detail) : fmt::format("{}: {}", detail, reason);
}

std::string describe_retirement(const Retirement& one) {
  const Variant named{one.workflow.value_or(""), one.job, one.variant.value_or(""), one.cap.value_or(""),
                      one.onednn.value_or(true)};
  return with_reason(fmt::format("retirement {} of {}{}", one.id, analysis::describe(named),
                                 one.except_on.empty() ? "" : ", except on " + one.except_on),
                     one.reason);
}

}  // namespace

Retirement retire_job(App& app, std::string_view project, Retirement retirement, std::string_view actor) {
  if (retirement.job.empty()) throw InputError("a retirement needs a job");
  const auto& configured = app.config().project(project).required_jobs;
  retirement.id = 0;
  retirement.created = Time::now();
  app.store().write([&](store::Db& db) {
    const Id owner = require_project(db, project).id;
    if (!std::ranges::count(store::all_setups(db, owner), retirement.job, &store::StoredSetup::job) &&
        !(configured && std::ranges::count(*configured, retirement.job))) {
      throw NotFound(fmt::format("there is no job {}", retirement.job));
    }
    retirement.id = store::add_retirement(db, owner, retirement);
    store::audit(db, owner, actor, "job.retire", describe_retirement(retirement));
  });
  return retirement;
}

Retirement lift_retirement(App& app, std::string_view project, Id id, std::string_view actor) {
  std::optional<Retirement> lifted;
  app.store().write([&](store::Db& db) {
    const Id owner = require_project(db, project).id;
    lifted = store::remove_retirement(db, owner, id);
    if (!lifted) throw NotFound(fmt::format("there is no retirement {}", id));
    store::audit(db, owner, actor, "job.require", describe_retirement(*lifted));
  });
  return *lifted;
}

std::vector<Retirement> list_retirements(App& app, std::string_view project) {
  const auto db = app.store().read();
  return store::all_retirements(*db, require_project(*db, project).id);
}

std::vector<Acceptance> accept_smaller_suites(App& app, std::string_view project, const AcceptanceRequest& request,
                                              std::string_view actor) {
  if (request.commit.empty()) throw InputError("an acceptance needs a commit");
  ProjectSnapshot snapshot(app, project);
  std::vector<Acceptance> accepted = smaller_suites(snapshot, request.commit, request.base);
  if (accepted.empty()) throw InputError("no job of that commit runs fewer tests than the gate expects");
  const std::string commit = snapshot.revision(request.commit).commit;
  const Id owner = snapshot.project().id;
  app.store().write([&](store::Db& db) {
    for (const Acceptance& one : accepted) {
      store::add_acceptance(db, owner, one);
      store::audit(db, owner, actor, "suite.accept",
                   with_reason(fmt::format("{} tests in place of {} for the {} at {}", one.after, one.before,
                                           analysis::describe(one.variant), commit),
                               request.reason));
    }
    store::note_edit(db, owner);
  });
  return accepted;
}

Run dismiss_run(App& app, std::string_view project, Id id, std::string_view actor) {
  ProjectSnapshot snapshot(app, project);
  Run run = snapshot.run(id);
  if (run.complete) throw InputError("this run is complete, so there is nothing to dismiss");
  const Id owner = snapshot.project().id;
  app.store().write([&](store::Db& db) {
    store::dismiss_run(db, id);
    store::note_edit(db, owner);
    store::audit(db, owner, actor, "run.dismiss",
                 fmt::format("run {} of the {} at {}", id, analysis::describe(variant_of(run)), run.commit));
  });
  run.dismissed = true;
  return run;
}

}  // namespace opflake::app
