#pragma once

#include <optional>
#include <vector>

#include "server/app/snapshot.hpp"
#include "storage/sqlite/bisections.hpp"

/// Where history leaves several commits under suspicion, the daemon bisects them with the project's runner.
namespace opflake::app {

/// The bisection that a test's history calls for, if any.
std::optional<store::Bisection> wanted_bisection(ProjectSnapshot& snapshot, TestNumber test, const TestHistory& history,
                                                 const analysis::HistoryVerdict& overall);

/// Stores it, unless the project has too many open. It is then wanted again after the project's next run.
void open_bisection(store::Db& db, Id project, const store::Bisection& bisection);

/// Queues the next step of each project's oldest open bisection, or concludes it.
void advance_bisections(App& app);

/// What a test's bisections have found, for those that lie in the window.
std::vector<analysis::Bisected> bisections_in(const Window& window, store::Db& db, Id project, TestNumber test);

}  // namespace opflake::app
