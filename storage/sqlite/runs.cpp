#include "storage/sqlite/runs.hpp"

#include <fmt/format.h>

#include "storage/json/records.hpp"
#include "storage/sqlite/db.hpp"
#include "storage/sqlite/packing.hpp"

namespace opflake::store {
namespace {

std::string select_runs(std::string_view rest) {
  return fmt::format(R"(
      select r.id, v.sha, r.branch, r.tag, s.job, r.ci_run, r.attempt, r.url, r.started, r.received,
             s.cpu, s.vendor, s.isa, s.cap, s.onednn, s.onednn_version, r.total, r.failed + r.failed_cases, r.skipped,
             (select count(*) from waiting where run = r.id), r.rejected, s.workflow, s.variant, r.status, r.selects,
             r.occasional, r.state, r.complete, r.ending, r.dismissed,
             r.roster, r.repeated_rosters, r.skipped_roster, r.executions, r.unnamed_passes
      from run r cross join revision v on v.id = r.revision cross join setup s on s.id = r.setup {})",
                     rest);
}

}  // namespace

Id save_roster(Db& db, const Roster& roster) {
  const std::string hash = fingerprint(roster.bitmap());
  if (const auto known = db.row<Id>("select id from roster where hash = ?", Bytes{hash})) return *known;
  return db.insert("insert into roster(hash, bitmap) values(?, ?)", Bytes{hash}, Bytes{compress(roster.bitmap())});
}

Roster load_roster(Db& db, Id id) {
  return Roster(decompress(db.row<std::string>("select bitmap from roster where id = ?", id).value()));
}

Id setup_id(Db& db, Id project, const Run& run, const Machine& machine) {
  const SqlArguments setup(project, run.job, machine, run.workflow, run.variant);
  const auto known = db.row<Id>(R"(select id from setup where project = ? and job = ? and cpu = ? and vendor = ?
                                   and isa is ? and cap = ? and onednn is ? and onednn_version = ?
                                   and workflow = ? and variant = ?)",
                                setup);
  return known ? *known : db.insert("insert into setup values(null, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", setup);
}

std::vector<StoredSetup> all_setups(Db& db, Id project) {
  return db.rows<StoredSetup>(
      "select id, job, cpu, vendor, isa, cap, onednn, onednn_version from setup where project = ?", project);
}

std::optional<Id> find_upload(Db& db, std::string_view upload_key) {
  return db.row<Id>("select id from run where upload_key = ?", Bytes{upload_key});
}

Id add_run(Db& db, Id project, std::string_view upload_key, Run run, const Ancestry& ancestry) {
  run.id = db.row<Id>("select coalesce(max(id), 0) + 1 from run").value();
  return db.insert(
      R"(insert into run(id, project, upload_key, revision, setup, branch, tag, ci_run, attempt, url, started, received,
                         total, failed, skipped, rejected, status, selects, occasional, state, complete, ending,
                         roster, repeated_rosters, skipped_roster, executions, unnamed_passes)
         values(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?))",
      run.id, project, Bytes{upload_key}, note_commit(db, project, run, ancestry),
      setup_id(db, project, run, run.machine), run.branch, run.tag, run.run, run.attempt, run.url, run.started,
      run.received, run.counts, run.rejected, run.status, run.selects, run.occasional, run.state, run.complete,
      run.ending, run.tests);
}

void end_begun_run(Db& db, std::string_view upload_key) {
  db.run("update run set state = 'gone', upload_key = randomblob(17) where upload_key = ? and state = 'begun'",
         Bytes{upload_key});
}

void dismiss_run(Db& db, Id run) { db.run("update run set dismissed = 1 where id = ?", run); }

std::optional<Run> find_run(Db& db, Id project, Id id) {
  return db.row<Run>(select_runs("where r.id = ? and r.project = ? and r.state != 'gone'"), id, project);
}

Page<Run> list_runs(Db& db, Id project, const RunFilter& filter, const Paging& paging) {
  Where where;
  // The plus keeps SQLite off the project's index when a narrower one applies.
  where.add(filter.revision ? "+r.project = ?" : "r.project = ?", project);
  where.add("r.state = ?", filter.state);
  where.filter("r.revision = ?", filter.revision);
  where.filter("r.branch = ?", filter.branch);
  where.filter("s.job = ?", filter.job);
  where.filter("s.isa = ?", filter.isa);
  if (filter.only_failed) where.add("r.failed + r.failed_cases > 0");
  std::optional<std::int64_t> total;
  if (paging.counts) {
    total = db.row<std::int64_t>("select count(*) from run r cross join setup s on s.id = r.setup where " + where.sql,
                                 where.arguments);
  }
  where.filter(
      fmt::format("(r.started, r.id) {} (select started, id from run where id = ?)", filter.oldest_first ? ">" : "<"),
      paging.cursor);
  const std::string rest =
      fmt::format("where {0} order by r.started {1}, r.id {1} limit ?", where.sql, filter.oldest_first ? "" : "desc");
  Page<Run> page = page_by_id(db.rows<Run>(select_runs(rest), where.arguments, paging.limit + 1), paging);
  page.total = total;
  return page;
}

std::vector<Run> runs_of(Db& db, Id revision) {
  static const std::string sql = select_runs("where r.revision = ? and r.state != 'gone' order by r.id");
  return db.rows<Run>(sql, revision);
}

Id last_run(Db& db, Id project) { return db.row<Id>("select max(id) from run where project = ?", project).value(); }

std::vector<FailedCases> failed_cases_since(Db& db, Id project, Id first_run) {
  return db.rows<FailedCases>(R"(select id, failed_cases from run indexed by run_with_failed_cases
                                 where project = ? and id >= ? and failed_cases > 0)",
                              project, first_run);
}

std::vector<RunOutline> outlines_of(Db& db, Id revision) {
  return db.rows<RunOutline>(
      R"(select id, revision, setup, roster, total, failed, skipped, unnamed_passes, executions
         from run where revision = ? and state = 'stored' order by started, attempt, id)",
      revision);
}

}  // namespace opflake::store
