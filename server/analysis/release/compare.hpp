#pragma once

#include <vector>

#include "server/analysis/release/expectations.hpp"
#include "server/analysis/release/outcomes.hpp"

namespace opflake::analysis {

/// `not_run` ran at the base, and the head has not run it in that variant and, if it failed, at that ISA level.
enum class Change { new_, still_failing, not_run, fixed };
constexpr auto names_of(Change) { return name_list("new", "still-failing", "not-run", "fixed"); }

struct Difference {
  Change change = Change::new_;
  const FailureFacts* failure = nullptr;  // at the head where there is one, else at the base
};

/// It points into the outcomes of both commits.
struct Differences {
  std::vector<Difference> failures;  // one for each test, variant and ISA level that failed on a side; new ones first
  std::vector<TestsNotRun> passes_not_run;
};

Differences compare_commits(const Outcomes& base, const Outcomes& head);

}  // namespace opflake::analysis
