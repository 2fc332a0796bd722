#include "server/rerun/measuring.hpp"

#include <algorithm>
#include <set>

#include "server/analysis/rerun/harm.hpp"
#include "server/analysis/rerun/measured.hpp"
#include "server/analysis/rerun/variation.hpp"
#include "server/analysis/verdict/decide.hpp"
#include "storage/json/records.hpp"
#include "storage/json/trial.hpp"

namespace opflake::rerun {

std::vector<TrialOrder> measurements(const PlanInput& subject) {
  std::vector<TrialOrder> orders;
  for (const std::size_t index : telling_failures(subject.runs)) {
    Trial& trial = subject.runs.trials[index];
    if (trial.comparison && !trial.noise && !evident_harm(*trial.comparison))
      orders.push_back({.setting = trial.setting, .measure = &trial});
  }
  return orders;
}

std::vector<TrialOrder> tries_of_advice(const PlanInput& subject) {
  constexpr std::size_t kMostTries = 3;
  std::vector<Trial>& trials = subject.runs.trials;
  const auto is_cleared = [&](std::size_t index) {
    return analysis::decide(claims_of(measurement_of(trials[index]), 0)).cleared;
  };
  if (std::ranges::any_of(trials, [](const Trial& trial) { return trial.with_advice.has_value(); }) ||
      !std::ranges::all_of(telling_failures(subject.runs), is_cleared)) {
    return {};
  }
  // Other seeds tell the most, since their later comparisons have not been seen.
  std::vector<TrialOrder> orders;
  std::set<int> seeds;
  for (const bool measured : {false, true}) {
    for (Trial& trial : trials) {
      if (!trial.comparison || trial.repeat > 0 || trial.noise.has_value() != measured) continue;
      if (orders.size() < (depends_on_seed(subject.runs) ? kMostTries : 1) && seeds.insert(trial.setting.seed).second)
        orders.push_back({.setting = trial.setting, .measure = &trial, .advice = advice_for(subject.runs)});
    }
  }
  return orders;
}

void ask_measurement(const TrialOrder& order, json::object& request) {
  TrialComparison failed = *order.measure->comparison;
  failed.shown.reset();
  request["measure"] = json::encode(failed);
  request["advice"] = json::encode(order.advice);
}

void keep_measurement(const TrialOrder& order, const json::value& reply) {
  (order.advice ? order.measure->with_advice : order.measure->noise) =
      reply.is_null() ? Noise{.protocol = kProtocol, .problem = "pytest ended"} : json::decode<Noise>(reply);
}

}  // namespace opflake::rerun
