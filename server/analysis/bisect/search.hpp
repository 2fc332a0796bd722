#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/analysis/bisect/belief.hpp"
#include "server/analysis/bisect/step_log.hpp"

namespace opflake::bisect {

/// A commit that other evidence points to.
struct SuspectedCommit {
  int commit = 0;
  double chance = 0;
};

/// At which commit did a test begin to fail, or its error to exceed some size?
struct Question {
  std::string test;
  Conditions cell;
  bool keeps_seed = false;  // else each run has a new one
  std::optional<double> error_above;
  int last = 0;  // a commit at which it does; only its ancestors are searched
  std::optional<SuspectedCommit> clue;
};

struct SearchResult {
  std::vector<int> suspects;  // none if no commit changed anything
  double confidence = 0;
  bool ran_out = false;  // of runs, before the evidence was enough
  std::vector<HitCounts> seen;

  std::optional<int> culprit() const {
    return suspects.size() == 1 && !ran_out ? std::optional(suspects[0]) : std::nullopt;
  }
};

/// Takes steps until the answer is as sure as the goal asks, or can get no surer.
SearchResult search(StepLog& step_log, const Question& question);

/// Makes runs for the question at one commit, and notes if the test turns out not to be testable there.
void visit(StepLog& step_log, const Question& question, const RunsAtCommit& visit);

/// The errors that the test has shown at a commit, in the question's cell, least first.
std::vector<double> errors_at(const StepLog& step_log, const Question& question, int commit);

}  // namespace opflake::bisect
