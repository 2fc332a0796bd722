#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/job.hpp"

namespace opflake::store {

class Db;

struct Wait {
  Id run = 0;
  Id job = 0;
};

/// A job for the same request that is unfinished, or gave a result after `fresh_after`.
std::optional<Id> find_job(Db& db, Id project, std::string_view request, Time fresh_after);
Id add_job(Db& db, Id project, JobKind kind, JobLane lane, std::string_view request);
std::int64_t count_unfinished_jobs(Db& db, std::optional<Id> project = {});

/// The first project after this one with an unfinished job in the lane.
std::optional<Id> next_project_in(Db& db, JobLane lane, Id after);
/// The project's oldest or newest unfinished job in the lane that is not among `taken`.
std::optional<Job> next_job(Db& db, JobLane lane, Id project, const std::vector<Id>& taken, bool newest);
std::optional<Job> unfinished_job(Db& db, Id id);

/// False, changing nothing, if it has finished already.
bool finish_job(Db& db, Id job, const JobOutcome& outcome);

/// Nothing while it is unfinished.
std::optional<JobOutcome> job_outcome(Db& db, Id job);

void add_wait(Db& db, const Wait& wait);
void remove_wait(Db& db, const Wait& wait);

/// Waits whose job has finished, the newest run's first.
std::vector<Wait> answered_waits(Db& db, Id project);

}  // namespace opflake::store
