#include "server/app/uploads.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "server/app/job_planner.hpp"
#include "server/app/run_tests.hpp"
#include "server/app/snapshot.hpp"
#include "server/assess/assess.hpp"
#include "server/assess/captured.hpp"
#include "server/ingest/cpu_models.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/upload.hpp"
#include "storage/model/errors.hpp"
#include "storage/secrets/mask.hpp"
#include "storage/sqlite/failures.hpp"
#include "storage/sqlite/packing.hpp"

namespace opflake::app {
namespace {

struct JudgedFailure {
  FailureFacts facts;
  Machine machine;
  std::string replay_request;
  std::optional<Id> judged_with;  // the job whose replay is in the verdict
};

// A failure's log often says more of the machine than the run did, which does not make it another place.
bool same_switches(const Machine& one, const Machine& other) {
  return one.cap == other.cap && (!one.onednn || !other.onednn || one.onednn == other.onednn);
}

std::set<std::string_view> failed_programs(const Failure& failure) {
  std::set<std::string_view> programs;
  for (const Attempt& attempt : failure.attempts) {
    if (!attempt.passed && !attempt.program.empty()) programs.insert(attempt.program);
  }
  return programs;
}

JudgedFailure judge_upload(const Failure& failure, const Machine& run_machine, SharedReplays& replays,
                           std::optional<Id> project) {
  std::shared_ptr<const SharedReplays::Finished> shared;
  Assessment assessment = assess(failure, [&](const std::string& request) {
    // An op case is an experiment that someone asks for, so it is always run.
    if (project && failure.opcase.empty()) shared = replays.find(*project, request);
    return shared ? &shared->replay : nullptr;
  });
  const auto first_failed = std::ranges::find(failure.attempts, false, &Attempt::passed);
  JudgedFailure judged{.machine = first_failed == failure.attempts.end() ? run_machine : first_failed->machine,
                       .replay_request = std::move(assessment.replay_request),
                       .judged_with = shared ? std::optional(shared->job) : std::nullopt};
  const std::set<std::string_view> programs = failed_programs(failure);
  judged.facts = {
      .test = failure.test,
      .isa = judged.machine.isa,
      .recovered = !failure.attempts.empty() && failure.attempts.back().passed,
      .programs = programs.empty() ? 0 : store::short_fingerprint(fmt::format("{}", fmt::join(programs, "\n"))),
      .own = judgement_of(assessment.finding)};
  for (const Attempt& attempt : failure.attempts) {
    if (same_switches(attempt.machine, judged.machine) && (programs.empty() || programs.contains(attempt.program)))
      ++(attempt.passed ? judged.facts.passed_attempts : judged.facts.failed_attempts);
  }
  return judged;
}

std::vector<JudgedFailure> judge_all(App& app, std::string_view project, const Report& report) {
  const std::optional<store::Project> known = store::find_project(*app.store().read(), project);
  const std::optional<Id> id = known ? std::optional(known->id) : std::nullopt;
  std::vector<JudgedFailure> judged(report.failures.size());
  std::atomic<std::size_t> next = 0;
  const auto judge_the_rest = [&] {
    for (std::size_t i = next++; i < judged.size(); i = next++)
      judged[i] = judge_upload(report.failures[i], report.machine, app.shared_replays(), id);
  };
  auto helper = std::async(judged.size() > 100 ? std::launch::async : std::launch::deferred, judge_the_rest);
  judge_the_rest();
  helper.get();
  return judged;
}

Machine stated_machine(const Machine& stated) {
  const Machine implied = ingest::machine_from_model(stated.cpu);
  Machine machine = stated;
  if (machine.vendor.empty()) machine.vendor = implied.vendor;
  if (!machine.isa) machine.isa = implied.isa;
  return machine;
}

bool is_complete(const Report& report, const Run& run) {
  return (report.counts.total > 0 || run.selects) && report.rejected.empty() && report.ending != Ending::cut_short &&
         report.counts.failed <= std::ssize(report.failures) &&
         !std::ranges::count(report.failures, kJob, &Failure::test);
}

Report read_report(Upload& upload) {
  // pytest's status when it was left with no test to run.
  constexpr int kNothingSelected = 5;
  const Run& run = upload.stated;
  const std::optional<int> status = run.selects && run.status == kNothingSelected ? 0 : run.status;
  Report report = upload.report ? std::move(*upload.report)
                                : ingest::read_upload(std::move(upload.bytes), stated_machine(run.machine), status);
  set_aside_unrunnable(report);
  join_captured_cases(report);
  return report;
}

Run received_run(const Upload& upload) {
  Run run = upload.stated;
  run.received = Time::now();
  if (run.started == Time{}) run.started = run.received;
  return run;
}

std::string key_of(const Upload& upload, std::string_view content) {
  return store::fingerprint(fmt::format("{}/{}{}", upload.project, content, upload.identity));
}

std::string announcement_key(const Upload& upload) {
  return store::fingerprint(fmt::format("{} {}", upload.project, upload.begun));
}

Id project_of(store::Db& db, const Upload& upload) {
  const bool create = upload.may_create_project && !store::find_project(db, upload.project);
  return create ? store::add_project(db, upload.project, kRulesVersion) : require_project(db, upload.project).id;
}

Id add_run(store::Db& db, Id project, std::string_view key, Run run, const Upload& upload) {
  for (RejectedFile& file : run.rejected) file = {masked(std::move(file.file)), masked(std::move(file.reason))};
  run.url = masked(std::move(run.url));
  const bool is_announcement = run.state == RunState::begun;
  const Id id = store::add_run(db, project, key, std::move(run), upload.ancestry);
  if (!upload.begun.empty() && !is_announcement) store::end_begun_run(db, announcement_key(upload));
  return id;
}

std::optional<Receipt> earlier_receipt(store::Db& db, const Upload& upload, std::string_view key) {
  const std::optional<Id> id = store::find_upload(db, key);
  if (!id) return std::nullopt;
  return Receipt{store::find_run(db, require_project(db, upload.project).id, *id).value()};
}

// A run that stands for a report that is not there.
Receipt store_without_report(App& app, const Upload& upload, const std::string& key, Run run) {
  check_project_name(upload.project);
  run.machine = stated_machine(run.machine);
  run.complete = false;
  std::optional<Receipt> receipt;
  app.store().write([&](store::Db& db) {
    receipt = earlier_receipt(db, upload, key);
    if (receipt) return;
    const Id project = project_of(db, upload);
    receipt = {store::find_run(db, project, add_run(db, project, key, run, upload)).value(), true};
  });
  return std::move(*receipt);
}

}  // namespace

Receipt announce_run(App& app, const Upload& upload) {
  Run run = received_run(upload);
  if (run.commit.empty() || upload.begun.empty()) throw InputError("the query needs commit and begun");
  run.state = RunState::begun;
  return store_without_report(app, upload, announcement_key(upload), std::move(run));
}

void note_refusal(App& app, const Upload& upload, std::string_view reason) {
  Run run = received_run(upload);
  if (run.commit.empty()) return;
  run.state = RunState::refused;
  run.rejected = {{"its report", ingest::valid_utf8(std::string(reason))}};
  store_without_report(app, upload, key_of(upload, reason), std::move(run));
}

Receipt accept_upload(App& app, Upload upload) {
  check_project_name(upload.project);
  const std::string key = key_of(upload, store::fingerprint(upload.bytes));
  if (auto resent = earlier_receipt(*app.store().read(), upload, key)) return std::move(*resent);

  const Report report = read_report(upload);
  Run run = received_run(upload);
  run.complete = is_complete(report, run);
  run.ending = report.ending;
  run.machine = report.machine;
  run.counts = report.counts;
  run.rejected = report.rejected;

  std::vector<JudgedFailure> judged = judge_all(app, upload.project, report);
  const store::PackedFailures packed(report.failures);

  std::optional<Receipt> receipt;
  app.store().write([&](store::Db& db) {
    receipt = earlier_receipt(db, upload, key);
    if (receipt) return;
    const Id project = project_of(db, upload);
    const NumberedTests numbered = number_tests(db, app.cache(project).catalog, report);
    run.tests = save_rosters(db, report, numbered);
    run.id = add_run(db, project, key, run, upload);

    const std::vector<store::TextPlace> places = packed.places(db);
    const Id run_setup = store::setup_id(db, project, run, run.machine);
    JobPlanner planner(db, project, app.config().project(upload.project), run, false);
    for (std::size_t i = 0; i < judged.size(); ++i) {
      auto& [facts, machine, replay_request, judged_with] = judged[i];
      facts.run = run.id;
      facts.number = numbered.failed[i];
      if (!report.failures[i].wrapper.empty()) facts.wrapper = numbered.reported[i];
      facts.test = masked(std::move(facts.test));
      facts.setup = same_switches(machine, run.machine) ? run_setup : store::setup_id(db, project, run, machine);
      planner.plan(report.failures[i], replay_request, facts, judged_with);
      store::add_failure(db, project, facts, places[i]);
    }
    packed.save(db, run.id);
    receipt = {store::find_run(db, project, run.id).value(), true};
  });
  app.notice_work();
  return std::move(*receipt);
}

}  // namespace opflake::app
