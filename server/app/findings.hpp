#pragma once

#include <optional>
#include <string>

#include "server/app/snapshot.hpp"
#include "storage/sqlite/failure_search.hpp"

namespace opflake::app {

/// Where a stored finding comes from, and what is being done about it.
struct FindingContext {
  Id id = 0;
  Id run = 0;
  std::string commit;
  std::string branch;
  std::string job;
  std::string workflow;
  std::string variant;
  std::optional<std::int64_t> attempt;
  std::string url;
  Time started;
  bool passed_on_retry = false;
  bool pending = false;
  std::string cluster;
  std::optional<std::string> first_bad_commit;
  std::optional<Id> quarantine;
};

struct ShownFinding {
  Finding finding;
  FindingContext context;
};

struct FindingQuery {
  store::FailureFilter filter;
  std::optional<Id> run;
  std::string commit;
  std::optional<int> recent_commits;
  std::string test;
};

/// The finding in the light of its test's history.

ShownFinding show_finding(ProjectSnapshot& snapshot, const FailureFacts& facts);

Page<ShownFinding> list_findings(ProjectSnapshot& snapshot, FindingQuery query, const Paging& paging);

}  // namespace opflake::app
