#pragma once

#include <vector>

#include "server/analysis/release/results.hpp"

namespace opflake::analysis {

/// `not_run` failed at the base, and the head has not run it at that ISA level: it is not known to be fixed.
enum class Change { new_, still_failing, not_run, fixed };
constexpr auto names_of(Change) { return name_list("new", "still-failing", "not-run", "fixed"); }

struct Difference {
  Change change = Change::new_;
  FailureFacts failure;  // at the head where there is one, else at the base
};

/// One difference for each test and ISA level that failed on either side, new ones first.
std::vector<Difference> compare_commits(const CommitResults& base, const CommitResults& head);

}  // namespace opflake::analysis
