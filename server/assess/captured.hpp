#pragma once

#include "storage/model/finding.hpp"
#include "storage/model/report.hpp"

namespace opflake {

/// Gives each failed test the op case that has its name, so that they make one finding. A failure has one replay, so
/// further cases of that name stay findings of their own.
void join_captured_cases(Report& report);

/// A test's finding with that of its captured case. The case is only a part of the test, so it can show a wrong result
/// and what that follows, but it excuses nothing.
Finding with_captured(Finding own, Finding replayed);

}  // namespace opflake
