#pragma once

#include <optional>
#include <span>

#include "server/analysis/history/history.hpp"
#include "server/analysis/history/outcomes.hpp"

/// The stretch of the main line in which a test began to fail, and what a bisection found there.
namespace opflake::analysis::history {

/// From the last commit that passed before the suspects, to the first that failed from the last of them on.
std::optional<Onset> onset_around(std::span<const int> suspects, const SetupOutcomes& on_main, const Line& main);

/// The first whose stretch holds the commit, or null.
const Bisected* bisection_around(int commit, std::span<const Bisected> bisections, const Line& main);

/// A bisection ran the commits that CI did not, so its suspects replace those of history.
void add_bisection(HistoryVerdict& result, const Bisected& bisected);

}  // namespace opflake::analysis::history
