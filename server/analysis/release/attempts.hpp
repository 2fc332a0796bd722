#pragma once

#include <map>
#include <vector>

#include "server/analysis/release/results.hpp"

namespace opflake::analysis {

/// The runs of one variant at one commit, by attempt. The runs of one attempt are legs or shards, and a later run
/// takes the place of one of them only if it cannot be a rerun of the others.
class Attempts {
 public:
  using Legs = std::vector<const Run*>;

  /// What they point to must outlive this.
  Attempts(const Legs& runs, std::vector<const FailureFacts*> failures, const TestIndex& tests);

  const std::vector<Legs>& all() const { return attempts_; }

  /// A later attempt ran this leg again, to its end.
  bool is_replaced(const Run& run) const;

  /// A later attempt ran this leg again, and the failed test passed in it.
  bool passed_on_retry(const Run& run, const FailureFacts& failure) const;

  /// How many of the run's programs are named as passing the test of a failure, which may be of another commit.
  int passes(const Run& run, const FailureFacts& failure) const;

 private:
  /// Legs that look like one run, and the runs of a later attempt that do, of which one must be its rerun.
  struct Rerun {
    Legs legs;
    Legs later;
  };

  const std::vector<Rerun>& reruns_of(const Run& run) const;
  std::size_t most_matched(const Legs& later, const Legs& legs) const;
  bool may_be_same_leg(const Run& one, const Run& other) const;
  int proofs(const Run& retry, const Run& failed, const FailureFacts& failure) const;
  int executions(const Run& run, const FailureFacts& failure) const;
  int times_named(const Run& run, TestNumber test) const;
  const Roster& failed_wrappers(const Run& run) const;
  const FailureFacts* failure_in(const Run& run, TestNumber test) const;

  const TestIndex& tests_;
  std::vector<Legs> attempts_;
  std::vector<const FailureFacts*> failures_;  // by run and test
  mutable std::map<Id, std::vector<Rerun>> reruns_;
  mutable std::map<Id, Roster> failed_wrappers_;
  mutable std::map<Id, bool> replaced_;
  mutable std::map<std::pair<Id, const FailureFacts*>, bool> retried_;
};

}  // namespace opflake::analysis
