#include "server/analysis/rerun/trials.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "server/analysis/rerun/harm.hpp"
#include "server/analysis/rerun/measured.hpp"

namespace opflake::rerun {

bool TestRuns::has_hint(Hint hint) const {
  return std::ranges::any_of(trials, [&](const Trial& trial) { return std::ranges::count(trial.hints, hint) > 0; });
}

bool TestRuns::has_onednn() const {
  return std::ranges::any_of(trials, [](const Trial& trial) { return trial.onednn_switch.has_value(); });
}

Noise measurement_of(const Trial& trial) {
  Noise noise = trial.noise.value_or(Noise{.protocol = kProtocol});
  noise.unhooked = trial.unhooked;
  if (!trial.comparison) return noise;
  if (noise.comparisons.empty()) {
    noise.comparisons = {*trial.comparison};
    if (noise.problem.empty() && !evident_harm(*trial.comparison)) noise.problem = "it was not run again";
  }
  for (TrialComparison& measured : noise.comparisons) {
    if (measured.bits == trial.comparison->bits) measured.shown = trial.comparison->shown;
  }
  return noise;
}

std::optional<Advice> advice_for(const TestRuns& runs) {
  std::vector<const TrialComparison*> failed;
  for (const Trial& trial : runs.trials) {
    if (trial.comparison && trial.repeat == 0) failed.push_back(&*trial.comparison);
    for (const std::optional<Noise>* noise : {&trial.noise, &trial.with_advice}) {
      if (!*noise) continue;
      for (const TrialComparison& compared : (*noise)->comparisons) failed.push_back(&compared);
    }
  }
  return failed.empty() ? std::nullopt : std::optional(advice_for(failed));
}

std::vector<std::size_t> telling_failures(const TestRuns& runs) {
  std::map<std::tuple<std::size_t, bool, Outcome, int, int, bool>, std::size_t> worst;
  for (std::size_t i = 0; i < runs.trials.size(); ++i) {
    const Trial& trial = runs.trials[i];
    if (!trial.failed() || trial.repeat > 0) continue;
    const auto& compared = trial.comparison;
    for (const auto size : {&TrialComparison::error, &TrialComparison::relative_error}) {
      const std::tuple kind(trial.setting.cpu, !trial.setting.onednn, trial.outcome, compared ? compared->index : -2,
                            compared ? compared->line : 0, size != &TrialComparison::error);
      std::size_t& held = worst.try_emplace(kind, i).first->second;
      const auto& rival = runs.trials[held].comparison;
      if (compared && !std::isnan((*rival).*size) && !((*compared).*size <= (*rival).*size)) held = i;
    }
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
