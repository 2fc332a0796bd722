#include "server/app/deletion.hpp"

#include <fmt/format.h>

#include "server/app/settler.hpp"
#include "server/app/snapshot.hpp"
#include "storage/model/errors.hpp"
#include "storage/sqlite/deletion.hpp"
#include "storage/sqlite/failures.hpp"
#include "storage/sqlite/projects.hpp"

namespace opflake::app {

Run delete_run(App& app, std::string_view project, Id id, std::string_view actor) {
  const Id owner = require_project(*app.store().read(), project).id;
  // A round of settling must not write verdicts for failures that are gone.
  const std::scoped_lock settling(app.cache(owner).settle_mutex);
  const Run run = ProjectSnapshot(app, project).run(id);
  std::set<TestNumber> tests;
  app.store().write([&](store::Db& db) {
    for (const FailureFacts& failure : store::failures_of_run(db, id)) tests.insert(failure.number);
    store::delete_run(db, owner, id);
    store::audit(db, owner, actor, "run.delete",
                 fmt::format("run {} of the {} at {}", id, analysis::describe(variant_of(run)), run.commit));
  });
  apply_history(app, project, std::move(tests), {});
  return run;
}

void delete_project(App& app, std::string_view project, std::string_view actor) {
  const Id id = require_project(*app.store().read(), project).id;
  if (app.config().projects.contains(project))
    throw InputError("the configuration names this project; take it out of that first");
  const std::scoped_lock settling(app.cache(id).settle_mutex);
  app.store().write([&](store::Db& db) {
    store::delete_project(db, id);
    store::audit(db, std::nullopt, actor, "project.delete", project);
  });
  app.store().shrink();
}

}  // namespace opflake::app
