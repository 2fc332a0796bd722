#pragma once

#include <map>
#include <span>
#include <vector>

#include "server/analysis/release/attempts.hpp"
#include "server/analysis/release/results.hpp"
#include "storage/model/variant.hpp"

namespace opflake::analysis {

/// `flaky` failed, and then passed in the same place.
enum class TestStatus { not_run, skipped, passed, flaky, failed };

/// A failure, in the light of the other runs of its commit.
struct Failed {
  const FailureFacts* facts = nullptr;
  const Run* run = nullptr;
  const Variant* variant = nullptr;
  bool retried = false;  // the test then passed; for a failure of the job, the job was then complete
};

/// What one test did in one variant at one commit.
struct TestOutcome {
  TestStatus status = TestStatus::not_run;
  std::span<const Failed> failures;  // the worst first
  std::vector<const Run*> passed_in;

  /// At any level, where `level` is not known.
  bool passed_at(std::optional<Isa> level) const;
};

/// What a variant ran at one commit, over all of its attempts.
struct SuiteRun {
  std::vector<Id> executed;  // rosters, like `skipped`
  std::vector<Id> skipped;
  std::int64_t executions = 0;  // in its largest attempt, like the next three
  std::int64_t unnamed = 0;
  std::int64_t skips = 0;
  int legs = 0;
  bool complete = true;
  bool may_be_cut = false;  // a report ends with a failure
  bool selects = false;
  bool occasional = false;
};

using SuiteRuns = std::map<Variant, SuiteRun>;

/// The one reading of a commit's results. The gate and every view go by it, so that they cannot disagree.
class Outcomes {
 public:
  /// `tests` must outlive this.
  Outcomes(CommitResults results, const TestIndex& tests);
  Outcomes(Outcomes&&) = default;

  /// Of the test of a failure, which may be one of another commit.
  TestOutcome of(const FailureFacts& failure, const Variant& variant) const;

  /// Each test's together, and within a variant the worst first.
  const std::vector<Failed>& failures() const { return failures_; }

  /// The runs that are not complete, and that neither a later attempt nor an admin has cleared.
  const std::vector<const Run*>& incomplete() const { return incomplete_; }

  const SuiteRuns& suites() const { return suites_; }
  const CommitResults& results() const { return results_; }
  const TestIndex& tests() const { return tests_; }

 private:
  SuiteRun summarise(const Attempts& attempts) const;

  CommitResults results_;
  const TestIndex& tests_;
  std::map<Variant, Attempts> attempts_;
  std::vector<Failed> failures_;
  std::vector<const Run*> incomplete_;
  SuiteRuns suites_;
};

/// "job test (workflow CI, without oneDNN)"
std::string describe(const Variant& variant);

}  // namespace opflake::analysis
