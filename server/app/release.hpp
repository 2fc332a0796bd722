#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/analysis/release/compare.hpp"
#include "server/analysis/release/gate.hpp"
#include "server/app/snapshot.hpp"

namespace opflake::app {

/// It refers to its reading.
struct CommitGate {
  std::string commit;
  std::optional<std::string> base;  // the commit that stood for it; none if it was not given, or has no run
  analysis::Outcomes outcomes;
  analysis::Gate gate;
  std::string branch;
  bool is_known = false;  // a run or a webhook has named the commit
};

/// `commit` and `base` may also be tags or branches. A commit that has no run yet is pending.
CommitGate gate_of(ProjectSnapshot& snapshot, const std::string& commit, const std::string& base = "");

/// The ways in which the commit executes fewer tests than its gate expects, and that no admin has accepted.
std::vector<Acceptance> smaller_suites(ProjectSnapshot& snapshot, const std::string& commit, const std::string& base);

/// It refers to its reading.
struct CommitComparison {
  std::string base;
  std::string head;
  analysis::Outcomes before;
  analysis::Outcomes after;
  analysis::Differences differences;
};

/// With no `base`, the commit before `head`. Throws NotFound.
CommitComparison compare(ProjectSnapshot& snapshot, const std::string& base, const std::string& head);

}  // namespace opflake::app
