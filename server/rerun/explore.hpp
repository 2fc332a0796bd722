#pragma once

#include "server/rerun/request.hpp"

namespace opflake::rerun {

struct ExploredTest {
  std::size_t index = 0;  // in the listing
  TestRuns runs;
  bool finished = false;
};

/// Takes each test through the plan, a few at a time, and gives it to `take` as soon as it is through. If the work is
/// stopped, `take` gets the rest as they are.
void explore(const RerunRequest& request, Driver& driver, const std::vector<std::size_t>& tests, bool failed_elsewhere,
             ProgressListener& listener, const std::function<void(ExploredTest)>& take);

/// The test has a trial that ran.
Finding finding_of(const RerunRequest& request, const ExploredTest& test);

/// Whether it has failed in a process of its own; a repeat may fail from what the run before it left behind.
bool fails_alone(const TestRuns& runs);

/// As in pytest's own reports, an expected failure counts as one.
bool is_skip(const Trial& trial);

/// Calls `work` for each number below `count`, on at most `threads` threads.
void in_parallel(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work);

}  // namespace opflake::rerun
