#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/app/findings.hpp"
#include "storage/model/bisection.hpp"

namespace opflake::app {

struct TestSummary {
  std::string test;
  std::optional<Verdict> verdict;  // none if it never failed
  std::optional<std::string> first_bad_commit;
  std::vector<std::string> suspects;  // the commits among which the first bad one lies
  bool fixed = false;
  std::optional<analysis::FailureRate> rate;
  std::optional<Id> last_finding;
};

struct TestQuery {
  std::string part_of_name;
  std::optional<Class> class_;
  bool only_failed = false;
};

/// The most recently failed first, then those that never failed.
Page<TestSummary> list_tests(ProjectSnapshot& snapshot, const TestQuery& query, const Paging& paging);

/// `commit` and `setup` are positions in the lists of its TestRecord.
struct FailedResult {
  int commit = 0;
  int setup = 0;
  Id finding = 0;
  Severity severity = Severity::unknown;
  std::optional<double> error;
  std::optional<double> over_bound;
};

/// A pass that used a good share of its bound.
struct NarrowPass {
  int commit = 0;
  int setup = 0;
  double margin = 0;
};

/// The daemon's search between a commit that passed and one that failed.
struct ShownBisection {
  std::string good;
  std::string bad;
  std::optional<bisect::Conclusion> conclusion;  // none until it has ended
};

/// Commits by machines, with only those at which the test ran. Each attempt is one pass or failure.
struct TestRecord {
  TestSummary summary;
  std::string main_branch;
  std::vector<store::Revision> commits;  // oldest first
  std::vector<analysis::Setup> setups;
  std::vector<std::vector<int>> passes;  // for each setup, the position of each pass's commit
  std::vector<FailedResult> failures;
  std::vector<NarrowPass> margins;
  std::vector<ShownBisection> bisections;  // newest first
};

TestRecord test_record(ProjectSnapshot& snapshot, std::string_view test);

}  // namespace opflake::app
