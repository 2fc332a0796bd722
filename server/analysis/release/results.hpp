#pragma once

#include <functional>
#include <vector>

#include "storage/model/failure_facts.hpp"

namespace opflake::analysis {

/// What CI reported for one commit.
struct CommitResults {
  std::vector<Run> runs;
  std::vector<FailureFacts> failures;
  std::function<bool(Id run, TestNumber test)> passed;  // by name, at every attempt
};

/// False for an op case whose replay passed.
inline bool is_failure(const FailureFacts& facts) { return facts.own.class_ != Class::stable; }

}  // namespace opflake::analysis
