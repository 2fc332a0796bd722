#pragma once

#include "server/rerun/explore.hpp"
#include "server/rerun/polluter.hpp"
#include "server/rerun/sweep.hpp"

/// Holds what a test did in the suite against what it does alone.
namespace opflake::rerun {

/// Whether the test's own trials account for each of its failures in the suite.
bool fails_alike_alone(const RerunRequest& request, const Sweep& sweep, const ExploredTest& test);

/// Where they do not, this looks for the earlier test that is the cause, and the failure is not cleared.
Finding explain_failure(const RerunRequest& request, const Sweep& sweep, PolluterSearch& search,
                        const ExploredTest& test);

/// Gives each of the test's failures in the suite the measurement of the same bits, so that an upload can carry it.
void lend_measurements(const ExploredTest& test, const Finding& finding, Sweep& sweep);

/// For what failed outside any test.
std::optional<Finding> job_failure(const RerunRequest& request, const Sweep& sweep);

}  // namespace opflake::rerun
