#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "server/analysis/release/outcomes.hpp"

/// What a commit's ancestors lead the gate to expect of it, and how it falls short.
namespace opflake::analysis {

struct Expectations {
  SuiteRuns suites;                    // each variant's latest that did not fall short
  std::map<Variant, int> steady_legs;  // as many as each of its latest two such had
  std::set<Variant> reported;          // at the last commit
  std::set<Variant> required;
  bool is_first = true;  // no commit came before
};

struct Shortfall {
  /// `cut`: tests are missing, and a report ends with a failure that may have kept them from running.
  enum class Kind { no_report, too_few_reports, too_few_tests, cut };

  Kind kind = Kind::no_report;
  Variant variant;
  std::int64_t before = 0;  // executions, like `after`
  std::int64_t after = 0;
  std::int64_t lost = 0;  // reports, or else tests
};

/// The tests that a variant executed before, and has not now.
struct TestsNotRun {
  Variant variant;
  Roster tests;
};

std::vector<Shortfall> shortfalls(const Expectations& expected, const Outcomes& commit,
                                  std::span<const Acceptance> accepted);

/// What is expected of the commit's children.
void advance(Expectations& expected, const Outcomes& commit, std::span<const Acceptance> accepted);

/// A test that has moved to another job has run.
std::vector<TestsNotRun> tests_not_run(const SuiteRuns& before, const Outcomes& commit);

/// The variant as the commit names it. A job that begins to say its workflow is the same job.
Variant as_named_in(const Outcomes& commit, const Variant& variant, const SuiteRuns& before);

}  // namespace opflake::analysis
