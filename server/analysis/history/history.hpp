#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/model/machine.hpp"
#include "storage/model/verdict.hpp"

namespace opflake::analysis {

struct Commit {
  std::string sha;  // empty for a run that named none; each such run is a commit of its own
  std::string branch;
};

/// One kind of place where tests run. Different setups are never pooled as if they were one.
struct Setup {
  Machine machine;
  std::string job;
};

/// What a project's runs have in common, for all of its tests.
struct Timeline {
  std::vector<Commit> commits;  // oldest first
  std::vector<Setup> setups;
  std::int64_t tests = 1;   // how many tests are searched for causes, which sets how strong the evidence must be
  std::string main_branch;  // empty means main_branch_of(commits), which is then worked out for each test
};

/// The most used of the customary names, or else the branch with the most commits.
std::string main_branch_of(std::span<const Commit> commits);

/// One attempt of one test. A retry that passed follows its failure.
struct Observation {
  int commit = 0;  // index in the timeline
  int setup = 0;
  bool passed = true;
  // The failure's own verdict and figures, before history.
  Class class_ = Class::inconclusive;
  Severity severity = Severity::unknown;
  std::optional<double> over_bound;
};

struct FailureRate {
  int failures = 0;
  int attempts = 0;
  double low = 0;  // 95% interval
  double high = 1;
};

/// A drift of the error over its bound on one setup: the medians of the first and the last third of the figures.
struct Trend {
  double earlier = 0;
  double later = 0;
};

/// A test passed at one commit of the main line and failed at a later one. Both are indices in the timeline.
struct Onset {
  int good = 0;
  int bad = 0;
};

/// What a bisection of an onset has found so far. Its commits need not be in the timeline.
struct Bisected {
  Onset onset;
  std::string first_bad_commit;  // empty unless it is sure
  std::vector<std::string> suspects;
  std::vector<std::string> facts;
};

struct HistoryVerdict {
  Verdict verdict;  // `inconclusive` where history alone finds no cause
  FailureRate rate;
  std::string first_bad_commit;       // the likeliest one, or empty
  std::vector<std::string> suspects;  // the commits, oldest first, among which it lies
  bool fixed = false;                 // it broke, and has passed since
  std::optional<Trend> trend;
  std::optional<Onset> to_bisect;  // where no bisection has looked yet
};

/// Where one failure happened.
struct FailurePlace {
  int commit = 0;
  int setup = 0;
};

/// Judges a test that failed at least once. Observations are in timeline order. With a `place`, the verdict is on
/// the failure there, which may have another cause than the test's latest: a flake before a break, or a broken branch.
HistoryVerdict judge_history(const Timeline& timeline, std::span<const Observation> observations,
                             std::optional<FailurePlace> place = {}, std::span<const Bisected> bisections = {});

/// The same for many places, sharing the search for a cause. It refers to its arguments.
std::function<HistoryVerdict(FailurePlace)> judge_of_places(const Timeline& timeline,
                                                            std::span<const Observation> observations,
                                                            std::span<const Bisected> bisections = {});

/// One failure's verdict in the light of its test's history. History may name a cause and never lowers the harm.
Verdict with_history(Verdict own, const HistoryVerdict& history);

}  // namespace opflake::analysis
