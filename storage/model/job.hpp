#pragma once

#include <string>
#include <vector>

#include "storage/model/run.hpp"

namespace opflake {

enum class JobKind { replay, rerun, bisect };
constexpr auto names_of(JobKind) { return name_list("replay", "rerun", "bisect"); }

/// The queues that jobs wait in. All but the first hold long work.
enum class JobLane { replay, long_replay, rerun, bisect };
constexpr auto names_of(JobLane) { return name_list("replay", "long-replay", "rerun", "bisect"); }

/// How many of these slots long work may hold. One is kept for short work, unless it is the only one.
constexpr int slots_for_long_work(int slots) { return slots > 1 ? slots - 1 : 1; }

struct Job {
  Id id = 0;
  std::string project;
  JobKind kind = JobKind::replay;
  std::string request;  // JSON
  JobLane lane = JobLane::replay;

  bool is_long() const { return lane != JobLane::replay; }
};

struct JobOutcome {
  std::string result;  // JSON; empty if the job was set aside
  std::string error;   // why it was
};

/// A machine that runs jobs.
struct WorkerStatus {
  std::string host;
  std::string cpu;
  std::string vendor;
  std::vector<Isa> levels;
  std::vector<std::string> onednn_versions;
  std::vector<std::string> runners;  // the projects whose tests it can rerun
  int slots = 0;
  bool remote = false;
};

}  // namespace opflake
