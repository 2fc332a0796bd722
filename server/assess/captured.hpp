#pragma once

#include "storage/model/finding.hpp"
#include "storage/model/replay.hpp"
#include "storage/model/report.hpp"

namespace opflake {

/// Gives each failed test the op cases that have its name, so that they make one finding.
void join_captured_cases(Report& report);

/// A test's finding with those of its captured cases. They can clear it only where each of its failed assertions left
/// one. Otherwise they can show a wrong result, but excuse nothing.
Finding with_captured(Finding own, const Failure& failure, const Replay& replay);

}  // namespace opflake
