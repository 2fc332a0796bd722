#pragma once

#include "server/rerun/sweep.hpp"

namespace opflake::rerun {

/// The tests that passed everywhere but used over half of their bound, or fail on other seeds. `unseeded` has the
/// seconds of each test that drew unseeded inputs; the time for trying them on other seeds follows from `suite_time`.
std::vector<FragileTest> fragile_tests(const RerunRequest& request, Driver& driver, const Sweep& sweep,
                                       const std::map<std::size_t, double>& unseeded,
                                       std::chrono::duration<double> suite_time, ProgressListener& listener);

}  // namespace opflake::rerun
