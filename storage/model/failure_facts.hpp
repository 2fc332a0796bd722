#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "storage/model/run.hpp"
#include "storage/model/verdict.hpp"

namespace opflake {

/// The part of a finding that is stored, because queries, history and the gate need it for many failures at once.
/// It is the failure's own, before history.
struct Judgement {
  int rules = 0;  // the version that made it
  Class class_ = Class::inconclusive;
  Severity severity = Severity::unknown;
  Basis basis = Basis::log;
  bool cleared = false;
  std::optional<double> error;  // infinite for NaN
  std::optional<double> over_bound;
  std::int64_t signature = 0;  // a hash; equal for failures of one cause
  std::int64_t checks = 0;     // a hash that also tells apart the assertions of one test
  std::int64_t fails_at = 0;   // bit_of() each ISA level at which its replay or rerun fails
};

/// A stored failure without its text.
struct FailureFacts {
  Id id = 0;
  Id run = 0;
  TestNumber number = 0;
  std::string test;
  Id setup = 0;  // where it failed, which a cap in the log can make differ from the run's
  std::optional<Isa> isa;
  int failed_attempts = 0;  // on that setup; none for an op case
  int passed_attempts = 0;
  bool recovered = false;             // its last attempt passed
  std::int64_t programs = 0;          // a hash of the names of those in which it failed, where its upload holds several
  std::optional<TestNumber> wrapper;  // see Failure::wrapper; the run's roster has it in place of the test
  Judgement own;
  Class class_ = Class::inconclusive;  // in the light of history
  Severity severity = Severity::unknown;
  std::optional<Id> replay_job;
  std::optional<Id> rerun_job;
  bool pending = false;  // `own` does not yet reflect one of those jobs
};

}  // namespace opflake
