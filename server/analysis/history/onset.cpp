#include "server/analysis/history/onset.hpp"

#include <algorithm>

namespace opflake::analysis::history {

std::optional<Onset> onset_around(std::span<const int> suspects, const SetupOutcomes& on_main, const Line& main) {
  if (!main[suspects.front()] || !main[suspects.back()]) return std::nullopt;
  const auto passed = std::find_if(on_main.rbegin(), on_main.rend(), [&](const SetupOutcome& outcome) {
    return outcome.commit < suspects.front() && !outcome.failed();
  });
  const auto failed = std::ranges::find_if(
      on_main, [&](const SetupOutcome& outcome) { return outcome.commit >= suspects.back() && outcome.failed(); });
  if (passed == on_main.rend() || failed == on_main.end()) return std::nullopt;
  return Onset{passed->commit, failed->commit};
}

const Bisected* bisection_around(int commit, std::span<const Bisected> bisections, const Line& main) {
  const auto found = std::ranges::find_if(bisections, [&](const Bisected& bisected) {
    return main[commit] && bisected.onset.good < commit && commit <= bisected.onset.bad;
  });
  return found == bisections.end() ? nullptr : &*found;
}

void add_bisection(HistoryVerdict& result, const Bisected& bisected) {
  result.to_bisect.reset();
  std::vector<std::string>& evidence = result.verdict.evidence;
  evidence.insert(evidence.end(), bisected.facts.begin(), bisected.facts.end());
  if (!bisected.first_bad_commit.empty()) result.first_bad_commit = bisected.first_bad_commit;
  if (!bisected.suspects.empty()) result.suspects = bisected.suspects;
}

}  // namespace opflake::analysis::history
