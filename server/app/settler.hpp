#pragma once

#include <set>
#include <stop_token>
#include <string_view>

#include "storage/model/run.hpp"

/// A finding is made when it is read, but filters, counts and the gate use verdicts that are stored. Settling brings
/// those up to date with finished jobs, new runs and new rules.
namespace opflake::app {

class App;

void settle_all(App& app, const std::stop_token& stop);

/// For a reader of stored verdicts. It returns at once in a project with many failures, whose stored verdicts
/// may then be a moment behind.
void settle_if_quick(App& app, std::string_view project);

/// Brings the stored verdicts of these tests up to date with their histories. The caller holds the settling lock.
void apply_history(App& app, std::string_view project, std::set<TestNumber> tests, const std::stop_token& stop);

/// Applies new runs' passes to the tests that failed longer ago, which settling leaves for later.
void refresh_older_tests(App& app, const std::stop_token& stop);

}  // namespace opflake::app
