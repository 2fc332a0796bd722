#include "storage/sqlite/failures.hpp"

#include <fmt/format.h>

#include "storage/sqlite/db.hpp"
#include "storage/sqlite/failure_text.hpp"

namespace opflake::store {

std::string select_failures(std::string_view rest) {
  return fmt::format(R"(
      select id, run, number, test, setup, isa, failed_attempts, passed_attempts, recovered, programs, wrapper,
             rules, own_class, own_severity, basis, cleared, error, over_bound, signature, checks, fails_at, class, severity,
             replay_job, rerun_job,
             exists(select 1 from waiting w where w.run = f.run and w.job = f.replay_job)
               or exists(select 1 from waiting w where w.run = f.run and w.job = f.rerun_job)
      from failure f {})",
                     rest);
}

Id add_failure(Db& db, Id project, const FailureFacts& facts, const TextPlace& place) {
  return db.insert(
      R"(insert into failure(project, run, number, test, setup, isa, failed_attempts, passed_attempts, recovered, programs,
                             wrapper, rules, own_class, own_severity, basis, cleared, error, over_bound, signature, checks, fails_at,
                             class, severity, replay_job, rerun_job, block, line)
         values(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?))",
      project, facts.run, facts.number, facts.test, facts.setup, facts.isa, facts.failed_attempts,
      facts.passed_attempts, facts.recovered, facts.programs, facts.wrapper, facts.own, facts.own.class_,
      facts.own.severity, facts.replay_job, facts.rerun_job, place);
}

void set_judgement(Db& db, Id failure, const Judgement& own) {
  db.run(
      R"(update failure set (rules, own_class, own_severity, basis, cleared, error, over_bound, signature, checks, fails_at)
            = (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10),
            class = iif(class = own_class, ?2, class), severity = iif(severity = own_severity, ?3, severity)
            where id = ?11)",
      own, failure);
}

void set_shown_verdict(Db& db, Id failure, Class class_, Severity severity) {
  db.run("update failure set class = ?, severity = ? where id = ?", class_, severity, failure);
}

void set_jobs(Db& db, const FailureFacts& facts) {
  db.run("update failure set replay_job = ?, rerun_job = ? where id = ?", facts.replay_job, facts.rerun_job, facts.id);
}

void recount_failed_cases(Db& db, Id run) {
  db.run(R"(update run set failed_cases = (
              select count(*) from failure f where run = ?1 and failed_attempts + passed_attempts = 0
              and own_class != 'stable' and not exists(select 1 from waiting where run = ?1 and job = f.replay_job))
            where id = ?1)",
         run);
}

bool has_more_failures_than(Db& db, Id project, std::int64_t count) {
  return db.row<Id>("select id from failure where project = ? limit 1 offset ?", project, count).has_value();
}

std::optional<FailureFacts> find_failure(Db& db, Id project, Id id) {
  return db.row<FailureFacts>(select_failures("where id = ? and project = ?"), id, project);
}

std::vector<FailureFacts> failures_of_run(Db& db, Id run) {
  return db.rows<FailureFacts>(select_failures("where run = ? order by id"), run);
}

std::vector<FailureFacts> failures_of_revision(Db& db, Id revision) {
  return db.rows<FailureFacts>(select_failures("where run in (select id from run where revision = ?)"), revision);
}

std::vector<FailureFacts> failures_among(Db& db, Id project, const std::vector<TestNumber>& tests,
                                         const std::vector<Id>& runs) {
  // Ids rise with runs, so the last condition spares each test its older failures.
  return db.rows<FailureFacts>(select_failures(R"(indexed by failure_by_test where project = ?1
      and number in (select value from json_each(?2)) and +run in (select value from json_each(?3))
      and id >= (select id from failure indexed by failure_by_run
                 where run >= (select min(value) from json_each(?3)) order by run, id limit 1))"),
                               project, tests, runs);
}

std::vector<FailureFacts> failures_of_test(Db& db, Id project, TestNumber test, Id first_run) {
  static const std::string sql =
      select_failures("indexed by failure_by_test where project = ? and number = ? order by id desc");
  std::vector<FailureFacts> failures;
  for (Cursor cursor = db.query(sql, project, test); auto failure = cursor.next<FailureFacts>();) {
    if (failure->run < first_run && !failures.empty()) break;
    failures.push_back(std::move(*failure));
  }
  return failures;
}

std::vector<FailureFacts> failures_judged_by_other_rules(Db& db, Id project, int rules, Id before, int limit) {
  return db.rows<FailureFacts>(
      select_failures(
          "indexed by failure_by_project where project = ? and id < ? and rules != ? order by id desc limit ?"),
      project, before, rules, limit);
}

std::vector<TestNumber> tests_failing_after_run(Db& db, Id project, Id run) {
  return db.rows<TestNumber>(
      "select number from failure where run in (select id from run where project = ? and id > ?)", project, run);
}

std::vector<ClassTally> tally_classes(Db& db, Id revision) {
  // A run's failures are stored at once, so their ids are a range, and the index counts them without reading a row.
  static const std::string sql = fmt::format(
      R"(select value, sum((select count(*) from failure indexed by failure_by_class
                            where project = run.project and class = value
                              and id between (select min(id) from failure where run = run.id)
                                         and (select max(id) from failure where run = run.id))) as failures
         from run, json_each('["{}"]') where revision = ? and value != 'stable' group by 1 having failures > 0)",
      fmt::join(names_of(Class{}), "\",\""));
  return db.rows<ClassTally>(sql, revision);
}

}  // namespace opflake::store
