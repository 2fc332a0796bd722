#include "server/app/retention.hpp"

#include <spdlog/spdlog.h>

#include "server/app/snapshot.hpp"
#include "storage/sqlite/failures.hpp"
#include "storage/sqlite/pruning.hpp"

namespace opflake::app {
namespace {

void prune_run(App& app, const store::OldRun& run) {
  ProjectSnapshot snapshot(app, run.project);
  const std::vector<FailureFacts> failures = store::failures_of_run(snapshot.db(), run.id);
  std::vector<Finding> findings;
  findings.reserve(failures.size());
  for (const FailureFacts& failure : failures) {
    Finding finding = snapshot.own_finding(failure);
    findings.push_back(
        {.test = failure.test,
         .error = finding.error,
         .verdict = in_light_of(std::move(finding.verdict), snapshot.history_of(failure.number).at(failure)),
         .op = std::move(finding.op),
         .dtype = finding.dtype,
         .machine = std::move(finding.machine),
         .signature = std::move(finding.signature)});
  }
  const store::PackedFailures kept(findings);
  app.store().write([&](store::Db& db) { store::prune_run(db, run.id, failures, kept); });
}

}  // namespace

void apply_retention(App& app, const std::stop_token& stop) {
  if (app.config().retention_days == 0) return;
  const Time limit = Time::now() - std::chrono::days(app.config().retention_days);
  const std::vector<store::OldRun> old = store::runs_to_prune(*app.store().read(), limit);
  if (old.empty()) return;
  for (const store::OldRun& run : old) {
    if (stop.stop_requested()) return;
    prune_run(app, run);
  }
  app.store().write(store::drop_unused);
  app.store().shrink();
  spdlog::info("retention pruned {} runs", old.size());
}

}  // namespace opflake::app
