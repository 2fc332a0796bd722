#include "server/app/uploads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "server/app/job_planner.hpp"
#include "server/app/reading.hpp"
#include "server/assess/assess.hpp"
#include "server/ingest/upload.hpp"
#include "storage/model/errors.hpp"
#include "storage/sqlite/failures.hpp"
#include "storage/sqlite/packing.hpp"

namespace opflake::app {
namespace {

struct Judged {
  FailureFacts facts;
  Machine machine;
  std::string replay_request;
};

// A failure's log often says more of the machine than the run did, which does not make it another place.
bool same_switches(const Machine& one, const Machine& other) {
  return one.cap == other.cap && (!one.onednn || !other.onednn || one.onednn == other.onednn);
}

Judged judge_upload(const Failure& failure, const Machine& run_machine) {
  Assessment assessment = assess(failure);
  const auto first_failed = std::ranges::find(failure.attempts, false, &Attempt::passed);
  Judged judged{.machine = first_failed == failure.attempts.end() ? run_machine : first_failed->machine,
                .replay_request = std::move(assessment.replay_request)};
  judged.facts = {.test = failure.test,
                  .isa = judged.machine.isa,
                  .recovered = !failure.attempts.empty() && failure.attempts.back().passed,
                  .own = judgement_of(assessment.finding)};
  for (const Attempt& attempt : failure.attempts) {
    if (same_switches(attempt.machine, judged.machine))
      ++(attempt.passed ? judged.facts.passed_attempts : judged.facts.failed_attempts);
  }
  return judged;
}

Machine stated_machine(const Machine& stated) {
  const Machine implied = ingest::machine_from_model(stated.cpu);
  Machine machine = stated;
  if (machine.vendor.empty()) machine.vendor = implied.vendor;
  if (!machine.isa) machine.isa = implied.isa;
  return machine;
}

// Failures come first, so that their numbers are at their own positions.
std::vector<std::string_view> executed_names(const Report& report) {
  std::vector<std::string_view> names;
  names.reserve(report.failures.size() + report.passed.size());
  for (const Failure& failure : report.failures) names.emplace_back(failure.test);
  names.insert(names.end(), report.passed.begin(), report.passed.end());
  return names;
}

std::optional<Receipt> earlier_receipt(store::Db& db, const Upload& upload, std::string_view key) {
  const std::optional<Id> id = store::find_upload(db, key);
  if (!id) return std::nullopt;
  return Receipt{store::find_run(db, require_project(db, upload.project).id, *id).value()};
}

}  // namespace

Receipt accept_upload(App& app, Upload upload) {
  check_project_name(upload.project);
  const std::string key =
      store::fingerprint(fmt::format("{}/{}{}", upload.project, store::fingerprint(upload.bytes), upload.identity));
  if (auto resent = earlier_receipt(*app.store().read(), upload, key)) return std::move(*resent);

  Report report = upload.report ? std::move(*upload.report)
                                : ingest::read_upload(std::move(upload.bytes), stated_machine(upload.stated.machine));
  set_aside_unrunnable(report);
  Run run = std::move(upload.stated);
  run.received = Time::now();
  if (run.started == Time{}) run.started = run.received;
  run.machine = report.machine;
  run.counts = report.counts;
  run.rejected = report.rejected;

  const auto policy = report.failures.size() > 100 ? std::launch::async : std::launch::deferred;
  auto packing = std::async(policy, [&] { return store::PackedFailures(report.failures); });
  std::vector<Judged> judged;
  judged.reserve(report.failures.size());
  for (const Failure& failure : report.failures) judged.push_back(judge_upload(failure, report.machine));
  const std::vector<std::string_view> names = executed_names(report);
  const store::PackedFailures packed = packing.get();

  std::optional<Receipt> receipt;
  app.store().write([&](store::Db& db) {
    receipt = earlier_receipt(db, upload, key);
    if (receipt) return;
    const bool create = upload.may_create_project && !store::find_project(db, upload.project);
    const Id project =
        create ? store::add_project(db, upload.project, kRulesVersion) : require_project(db, upload.project).id;

    const std::vector<TestNumber> numbers = app.cache(project).catalog.number_all(db, names);
    store::Roster roster;
    for (TestNumber number : numbers) roster.add(number);
    const std::int64_t unnamed = std::max<std::int64_t>(0, run.counts.total - run.counts.skipped - std::ssize(names));
    run.id = store::add_run(db, project, key, run, roster.save(db), unnamed);

    const std::vector<store::TextPlace> places = packed.save(db, run.id);
    const Id run_setup = store::setup_id(db, project, run.job, run.machine);
    JobPlanner planner(db, project, app.config().project(upload.project), run, false);
    for (std::size_t i = 0; i < judged.size(); ++i) {
      auto& [facts, machine, replay_request] = judged[i];
      facts.run = run.id;
      facts.number = numbers[i];
      facts.setup = same_switches(machine, run.machine) ? run_setup : store::setup_id(db, project, run.job, machine);
      planner.plan(report.failures[i], replay_request, facts);
      store::add_failure(db, project, facts, places[i]);
    }
    receipt = {store::find_run(db, project, run.id).value(), true};
  });
  app.notice_work();
  return std::move(*receipt);
}

}  // namespace opflake::app
