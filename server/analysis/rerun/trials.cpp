#include "server/analysis/rerun/trials.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

namespace opflake::rerun {

bool TestRuns::has_hint(std::string_view hint) const {
  return std::ranges::any_of(trials, [&](const Trial& trial) { return std::ranges::count(trial.hints, hint) > 0; });
}

bool TestRuns::has_onednn() const {
  return std::ranges::any_of(trials, [](const Trial& trial) { return !trial.onednn_switch.empty(); });
}

std::vector<std::size_t> telling_failures(const TestRuns& runs) {
  std::map<std::tuple<std::size_t, bool, Outcome, int, int>, std::size_t> worst;
  for (std::size_t i = 0; i < runs.trials.size(); ++i) {
    const Trial& trial = runs.trials[i];
    if (!trial.failed() || trial.repeat > 0) continue;
    const auto& compared = trial.comparison;
    const std::tuple kind(trial.setting.cpu, !trial.setting.onednn, trial.outcome, compared ? compared->index : -1,
                          compared ? compared->line : -1);
    std::size_t& held = worst.try_emplace(kind, i).first->second;
    const auto& rival = runs.trials[held].comparison;
    if (compared && !std::isnan(rival->error) && !(compared->error <= rival->error)) held = i;
  }
  std::vector<std::size_t> chosen;
  std::set<std::string> seen;
  for (const auto& [kind, index] : worst) {
    const Trial& trial = runs.trials[index];
    if (seen.insert(trial.comparison ? trial.comparison->bits : trial.text).second) chosen.push_back(index);
  }
  return chosen;
}

}  // namespace opflake::rerun
