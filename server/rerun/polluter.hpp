#pragma once

#include "server/rerun/driver.hpp"

namespace opflake::rerun {

/// Runs the test in one process with those before it. Its own result is the last.
std::vector<ResultInSuite> run_after(Driver& driver, std::vector<std::size_t> earlier, std::size_t test,
                                     const Setting& setting, bool watch = false);

/// The earlier tests that make a test fail.
struct Pollution {
  std::vector<std::size_t> tests;    // one, unless it takes several together; none if the failure did not come again
  std::vector<std::string> changed;  // what they leave changed, as far as that is known
};

/// Finds why tests that pass alone have failed in the suite. One polluter often has many victims, so it remembers them.
class PolluterSearch {
 public:
  /// Whether a trial is the failure that is looked for.
  using IsFailure = std::function<bool(const Trial&)>;

  explicit PolluterSearch(Driver& driver) : driver_(driver) {}

  Pollution find(const std::vector<std::size_t>& earlier, std::size_t test, const Setting& setting,
                 const IsFailure& is_failure);

 private:
  Driver& driver_;
  std::vector<std::size_t> known_;
};

}  // namespace opflake::rerun
