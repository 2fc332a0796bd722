#pragma once

#include "server/rerun/sweep.hpp"

namespace opflake::rerun {

/// JUnit XML with one case for each test. A cleared failure passes, with its verdict as its output.
std::string junit_of_findings(const Sweep& sweep);

/// JUnit XML of what one pass saw, for the daemon to judge.
std::string junit_of_pass(const Sweep& sweep, const PassResult& pass);

}  // namespace opflake::rerun
