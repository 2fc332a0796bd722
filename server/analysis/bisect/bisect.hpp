#pragma once

#include <functional>
#include <string>

#include "storage/model/bisection.hpp"

namespace opflake::bisect {

struct Goal {
  std::string test;  // empty: the first that fails at the bad commit and not at the good one
  double confidence = 0.99;
  int most_runs = 3000;
  std::string likely_commit;  // one that broke another test at the same time
};

using TakeStep = std::function<BisectStepResult(const BisectStep&)>;

/// Finds the first bad commit. The same results clue to the same steps, so a bisection is resumed by calling this again
/// and answering the steps that were already taken from a record.
Conclusion find_first_bad(const SearchSpace& space, const Goal& goal, const TakeStep& take_step);

}  // namespace opflake::bisect
