#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "storage/model/failure_facts.hpp"
#include "storage/model/roster.hpp"
#include "storage/model/run.hpp"

namespace opflake::analysis {

/// What CI reported for one commit.
struct CommitResults {
  Id revision = 0;
  std::vector<Run> runs;
  std::vector<FailureFacts> failures;
};

/// What a project knows of its tests. Each is looked up only when it is asked for.
struct TestIndex {
  std::function<const Roster&(Id)> roster;
  /// The tests of a module. A report names it in their place when it cannot be loaded.
  std::function<Roster(TestNumber)> tests_within;
};

/// False for an op case whose replay passed.
inline bool is_failure(const FailureFacts& facts) { return facts.own.class_ != Class::stable; }

inline bool is_infrastructure(const FailureFacts& facts) {
  return facts.own.class_ == Class::infrastructure && facts.own.severity != Severity::wrong_result;
}

inline bool is_worse(const FailureFacts& one, const FailureFacts& other) {
  const auto harm = [](const FailureFacts& facts) {
    return std::tuple(facts.own.severity, !is_infrastructure(facts), !facts.own.cleared, facts.own.error);
  };
  return harm(one) > harm(other);
}

/// The same failure, no more harmful than it was, and with an error at most `growth` times as large.
inline bool repeats(const FailureFacts& now, const FailureFacts& was, double growth) {
  const std::optional<double> error = now.own.error;
  const bool same_size =
      was.own.error.has_value() == error.has_value() && (!error || *error <= *was.own.error * growth);
  return now.number == was.number && now.own.checks == was.own.checks && same_size &&
         now.own.severity <= was.own.severity;
}

/// Whether a run is proof that tests ran at an ISA level.
inline bool covers(const Machine& machine, std::int64_t executions, Isa level) {
  return executions > 0 && machine.isa == level;
}

}  // namespace opflake::analysis
