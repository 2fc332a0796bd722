#include "storage/sqlite/jobs.hpp"

#include <fmt/format.h>

#include "storage/secrets/mask.hpp"
#include "storage/sqlite/db.hpp"
#include "storage/sqlite/packing.hpp"

namespace opflake::store {

std::optional<Id> find_job(Db& db, Id project, std::string_view request, Time fresh_after) {
  return db.row<Id>(R"(select id from job where request_key = ? and project = ?
                       and (finished is null or finished > ? and error = '') order by id desc)",
                    Bytes{fingerprint(request)}, project, fresh_after);
}

Id add_job(Db& db, Id project, JobKind kind, JobLane lane, std::string_view request) {
  return db.insert("insert into job(project, kind, lane, request_key, created, request) values(?, ?, ?, ?, ?, ?)",
                   project, kind, lane, Bytes{fingerprint(request)}, Time::now(), Bytes{compress(request)});
}

std::int64_t count_unfinished_jobs(Db& db, std::optional<Id> project) {
  return db
      .row<std::int64_t>(R"(select count(*) from job indexed by job_unfinished
                                 where finished is null and project = coalesce(?, project))",
                         project)
      .value();
}

std::optional<Id> next_project_in(Db& db, JobLane lane, Id after) {
  return db.row<Id>(R"(select project from job indexed by job_unfinished
                       where finished is null and lane = ? and project > ? order by project limit 1)",
                    lane, after);
}

std::optional<Job> next_job(Db& db, JobLane lane, Id project, const std::vector<Id>& taken, bool newest) {
  const auto id = db.row<Id>(fmt::format(R"(select id from job indexed by job_unfinished
                                            where finished is null and lane = ? and project = ?
                                            and id not in (select value from json_each(?)) order by id {} limit 1)",
                                         newest ? "desc" : ""),
                             lane, project, taken);
  return id ? unfinished_job(db, *id) : std::nullopt;
}

std::optional<Job> unfinished_job(Db& db, Id id) {
  auto job = db.row<Job>(R"(select id, (select name from project where id = job.project), kind, request, lane
                            from job where id = ? and finished is null)",
                         id);
  if (job) job->request = decompress(job->request);
  return job;
}

bool finish_job(Db& db, Id job, const JobOutcome& outcome) {
  // The request goes, since it can be made again from the failure and may hold large tensors.
  return db.run("update job set finished = ?, error = ?, result = ?, request = x'' where id = ? and finished is null",
                Time::now(), masked(outcome.error), Bytes{compress(masked(outcome.result))}, job);
}

std::optional<JobOutcome> job_outcome(Db& db, Id job) {
  auto outcome = db.row<JobOutcome>("select result, error from job where id = ? and finished is not null", job);
  if (outcome) outcome->result = decompress(outcome->result);
  return outcome;
}

void add_wait(Db& db, const Wait& wait) { db.run("insert or ignore into waiting values(?, ?)", wait); }

void remove_wait(Db& db, const Wait& wait) { db.run("delete from waiting where run = ? and job = ?", wait); }

std::vector<Wait> answered_waits(Db& db, Id project) {
  return db.rows<Wait>(R"(select w.run, w.job from waiting w cross join job j on j.id = w.job
                          where j.project = ? and j.finished is not null order by w.run desc)",
                       project);
}

}  // namespace opflake::store
