#pragma once

#include <optional>
#include <string>
#include <vector>

namespace opflake::bisect {

struct GitCommit {
  std::string hash;
  std::vector<std::string> parents;
  std::string subject;
};

/// Where a bisection searches.
struct SearchSpace {
  std::string good;
  std::string bad;
  std::vector<GitCommit> commits;  // those that `bad` has and `good` lacks, parents first
  std::vector<std::string> cpus;   // the profiles that the host can run as, the usual one first
};

/// What is set for one run of the tests.
struct Conditions {
  std::string cpu;
  bool onednn = true;
  int threads = 0;  // 0: as the test has it
  int seed = 0;
  int hash_seed = 0;  // another one takes a new process

  bool operator==(const Conditions&) const = default;
};

/// One visit to a commit: build it, and run the tests until one fails.
struct BisectStep {
  int number = 0;  // in its bisection, so that no two are alike
  std::string commit;
  std::string test;                  // empty: all that the command lists
  std::vector<std::string> ignored;  // tests that are left out of those
  std::vector<Conditions> runs;

  bool operator==(const BisectStep&) const = default;
};

/// What one test did in one run.
struct TestResult {
  int run = 0;  // index in the step
  std::string test;
  std::string failure;  // how it failed, such as "crash" or "fail: AssertionError"; empty for a pass
  std::optional<double> error;
  bool of_bound = false;  // the error is a share of the test's bound
};

/// What a step found.
struct BisectStepResult {
  std::string problem;              // why the commit cannot be tested, such as a failed build
  int runs = 0;                     // how many of the step's were made
  std::vector<TestResult> results;  // none if the test is not there; of several tests, only the first run's passes
  bool has_onednn = false;
  double seconds = 0;       // all of it, with the build
  double test_seconds = 0;  // in the tests themselves
};

/// A commit at which the test's error rose.
struct ErrorJump {
  std::string commit;
  std::string subject;
  double before = 0;
  double after = 0;
  bool of_bound = false;
};

struct Conclusion {
  std::optional<std::string> first_bad_commit;
  std::string subject;
  std::vector<GitCommit> suspects;  // oldest first; several where it cannot tell
  double confidence = 0;            // that the first bad commit is among them
  bool ran_out = false;             // of runs, before the evidence was enough
  std::string test;
  std::optional<Conditions> cell;  // where it first failed
  std::optional<ErrorJump> error_jump;
  std::vector<std::string> skipped;  // commits that could not be tested
  int runs = 0;
  int commits_tested = 0;
  std::string summary;
  std::vector<std::string> evidence;
};

}  // namespace opflake::bisect
