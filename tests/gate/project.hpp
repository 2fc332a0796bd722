#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "server/analysis/release/gate.hpp"

namespace opflake::test {

/// An upload, as far as the gate cares.
struct Sent {
  Run run;  // what its sender states, and whether it is complete
  std::vector<TestNumber> passed;
  std::vector<FailureFacts> failures;
};

constexpr TestNumber kJobNumber = 999;

FailureFacts out_of_memory(TestNumber test);
FailureFacts wrong_result(TestNumber test, double error = 1);
FailureFacts job_died();

/// The gate's own functions over commits in a line, with no daemon.
class Project {
 public:
  Project();

  /// The uploads of the next commit, in the order in which they arrive.
  analysis::Gate commit(const std::vector<Sent>& uploads, analysis::GateRules rules = {});

 private:
  std::deque<Roster> rosters_;
  analysis::TestIndex tests_;
  std::deque<analysis::Outcomes> commits_;
  analysis::Expectations expected_;
  Id last_run_ = 0;
};

}  // namespace opflake::test
