#include "storage/sqlite/runs.hpp"

#include <fmt/format.h>

#include "storage/json/records.hpp"
#include "storage/sqlite/db.hpp"

namespace opflake::store {
namespace {

std::string select_runs(std::string_view rest) {
  return fmt::format(R"(
      select r.id, v.sha, r.branch, r.tag, s.job, r.ci_run, r.attempt, r.url, r.started, r.received,
             s.cpu, s.vendor, s.isa, s.cap, s.onednn, s.onednn_version, r.total, r.failed + r.failed_cases, r.skipped,
             (select count(*) from waiting where run = r.id), r.rejected
      from run r cross join revision v on v.id = r.revision cross join setup s on s.id = r.setup {})",
                     rest);
}

std::string select_revisions(std::string_view rest) {
  return fmt::format("select id, sha, branch, started from revision {}", rest);
}

Id revision_id(Db& db, Id project, const Run& run) {
  const char* sql = R"(insert into revision(project, sha, branch, started) values(?, ?, ?, ?)
                       on conflict(project, sha) where sha != '' do update
                       set started = min(started, excluded.started), branch = iif(branch = '', excluded.branch, branch)
                       returning id)";
  return db.row<Id>(sql, project, run.commit, run.branch, run.started).value();
}

std::optional<Revision> revision_by_prefix(Db& db, Id project, std::string_view prefix) {
  if (prefix.size() < 7 || prefix.find_first_not_of("0123456789abcdef") != std::string_view::npos) return std::nullopt;
  const auto matches = db.rows<Revision>(
      select_revisions(
          "where project = ?1 and sha != '' and sha > ?2 and sha < ?2 || 'g' and length(sha) >= 40 limit 2"),
      project, prefix);
  if (matches.size() > 1) throw InputError(fmt::format("more than one commit begins with {}", prefix));
  return matches.empty() ? std::nullopt : std::optional(matches.front());
}

}  // namespace

Id setup_id(Db& db, Id project, std::string_view job, const Machine& machine) {
  const Arguments setup(project, job, machine);
  const auto known = db.row<Id>(R"(select id from setup where project = ? and job = ? and cpu = ? and vendor = ?
                                   and isa is ? and cap = ? and onednn is ? and onednn_version = ?)",
                                setup);
  return known ? *known : db.insert("insert into setup values(null, ?, ?, ?, ?, ?, ?, ?, ?)", setup);
}

std::vector<StoredSetup> all_setups(Db& db, Id project) {
  return db.rows<StoredSetup>(
      "select id, job, cpu, vendor, isa, cap, onednn, onednn_version from setup where project = ?", project);
}

std::optional<Id> find_upload(Db& db, std::string_view upload_key) {
  return db.row<Id>("select id from run where upload_key = ?", Bytes{upload_key});
}

Id add_run(Db& db, Id project, std::string_view upload_key, const Run& run, Id roster, std::int64_t unnamed_passes) {
  return db.insert(R"(insert into run(project, upload_key, revision, setup, roster, branch, tag, ci_run, attempt, url,
                                      started, received, total, failed, skipped, unnamed_passes, rejected)
                      values(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?))",
                   project, Bytes{upload_key}, revision_id(db, project, run),
                   setup_id(db, project, run.job, run.machine), roster, run.branch, run.tag, run.run, run.attempt,
                   run.url, run.started, run.received, run.counts, unnamed_passes, run.rejected);
}

std::optional<Run> find_run(Db& db, Id project, Id id) {
  return db.row<Run>(select_runs("where r.id = ? and r.project = ?"), id, project);
}

Page<Run> list_runs(Db& db, Id project, const RunFilter& filter, const Paging& paging) {
  Where where;
  // The plus keeps SQLite off the project's index when a narrower one applies.
  where.add(filter.revision ? "+r.project = ?" : "r.project = ?", project);
  where.filter("r.revision = ?", filter.revision);
  where.filter("r.branch = ?", filter.branch);
  where.filter("s.job = ?", filter.job);
  where.filter("s.isa = ?", filter.isa);
  where.filter(filter.oldest_first ? "r.id > ?" : "r.id < ?", paging.cursor);
  if (filter.only_failed) where.add("r.failed + r.failed_cases > 0");
  const std::string rest =
      fmt::format("where {} order by r.id {} limit ?", where.sql, filter.oldest_first ? "" : "desc");
  return page_by_id(db.rows<Run>(select_runs(rest), where.arguments, paging.limit + 1), paging);
}

std::vector<Run> runs_of(Db& db, Id revision) {
  return db.rows<Run>(select_runs("where r.revision = ? order by r.id"), revision);
}

Id last_run(Db& db, Id project) { return db.row<Id>("select max(id) from run where project = ?", project).value(); }

std::vector<FailedCases> failed_cases_since(Db& db, Id project, Id first_run) {
  return db.rows<FailedCases>(R"(select id, failed_cases from run indexed by run_with_failed_cases
                                 where project = ? and id >= ? and failed_cases > 0)",
                              project, first_run);
}

std::optional<Revision> find_revision(Db& db, Id project, std::string_view name) {
  for (const char* match :
       {"where project = ? and sha = ? and sha != ''",
        "where id = (select revision from run where project = ? and tag = ? and tag != '' order by id desc)",
        "where project = ? and branch = ? and branch != '' order by started desc, id desc limit 1"}) {
    if (auto found = db.row<Revision>(select_revisions(match), project, name)) return found;
  }
  return revision_by_prefix(db, project, name);
}

Page<Revision> list_revisions(Db& db, Id project, const std::string& branch, const Paging& paging) {
  Where where;
  where.add("project = ?", project);
  where.filter("branch = ?", branch);
  where.filter("(started, id) < (select started, id from revision where id = ?)", paging.cursor);
  const std::string rest = fmt::format("where {} order by started desc, id desc limit ?", where.sql);
  return page_by_id(db.rows<Revision>(select_revisions(rest), where.arguments, paging.limit + 1), paging);
}

std::vector<RunOutline> outlines_of(Db& db, Id revision) {
  return db.rows<RunOutline>(
      R"(select id, revision, setup, roster, total, failed, skipped, unnamed_passes
         from run where revision = ? order by started, attempt, id)",
      revision);
}

}  // namespace opflake::store
