#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/app/findings.hpp"

/// Views of a project as a whole.
namespace opflake::app {

struct OpenFinding {
  ShownFinding shown;
  bool is_new = false;  // it did not fail at the branch's previous commit
};

/// The tests that are failing now on a branch, by default the main one: the most harmful first, and then the new ones.
Page<OpenFinding> needs_attention(ProjectSnapshot& snapshot, const std::string& branch, const Paging& paging);

struct CommitSummary {
  std::string commit;
  std::string branch;
  Time started;
  std::vector<std::string> tags;
  std::int64_t runs = 0;
  Counts counts;
  std::map<Class, std::int64_t> classes;
};

Page<CommitSummary> list_commits(ProjectSnapshot& snapshot, const std::string& branch, const Paging& paging);

struct Cluster {
  ShownFinding worst;
  std::int64_t failures = 0;
  std::int64_t tests = 0;
  std::optional<Isa> ran_at;
};

Page<Cluster> list_clusters(ProjectSnapshot& snapshot, const std::vector<store::Revision>& commits,
                            const Paging& paging);

struct MachineTally {
  Machine machine;
  std::vector<std::string> jobs;
  std::int64_t runs = 0;
  Counts counts;
  std::int64_t idle_runs = 0;  // those that executed no test
};

struct Hardware {
  std::vector<MachineTally> machines;  // in the window
  std::vector<Isa> never_run;
};

Hardware hardware_of(ProjectSnapshot& snapshot);

}  // namespace opflake::app
