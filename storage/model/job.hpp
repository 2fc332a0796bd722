#pragma once

#include <string>
#include <vector>

#include "storage/model/run.hpp"

namespace opflake {

enum class JobKind { replay, rerun };
constexpr auto names_of(JobKind) { return name_list("replay", "rerun"); }

struct Job {
  Id id = 0;
  std::string project;
  JobKind kind = JobKind::replay;
  std::string request;  // JSON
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
