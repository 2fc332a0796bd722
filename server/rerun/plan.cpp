#include "server/rerun/plan.hpp"

#include <algorithm>
#include <set>

#include "server/analysis/rerun/variation.hpp"
#include "server/rerun/measuring.hpp"
#include "server/rerun/tracing.hpp"

namespace opflake::rerun {
namespace {

constexpr int kBatch = 8;
constexpr int kPairedSeeds = 8;
constexpr int kConfirmations = 3;
constexpr double kQuickStartSeconds = 0.5;
// The share of an experiment's time that goes to looking for a race with no sign of one.
constexpr double kShareWithoutSign = 0.005;

using TrialOrders = std::vector<TrialOrder>;

int count_at(const PlanInput& subject, const Setting& setting) {
  return std::ranges::count_if(subject.runs.trials,
                               [&](const Trial& trial) { return trial.setting == setting && trial.repeat == 0; });
}

// Orders what is missing of `count` trials at the setting.
void top_up(const PlanInput& subject, const Setting& setting, int count, TrialOrders& orders) {
  for (int i = count_at(subject, setting); i < count; ++i) orders.push_back({.setting = setting});
}

int affordable(const PlanInput& subject, int wanted, double overhead = 0) {
  const double seconds = overhead + std::ranges::min(subject.runs.trials, {}, [](const Trial& trial) {
                                      return trial.seconds > 0 ? trial.seconds : INFINITY;
                                    }).seconds;
  return std::min<double>(wanted, std::max<double>(kConfirmations, subject.effort.seconds / std::max(seconds, 1e-6)));
}

// A test that hangs would cost a whole timeout for each further trial.
bool is_worth_exploring(const PlanInput& subject) {
  const auto& trials = subject.runs.trials;
  return trials.front().ran() && std::ranges::count(trials, Outcome::timeout, &Trial::outcome) == 0;
}

std::vector<Setting> cells_at(const PlanInput& subject, int seed) {
  std::vector<Setting> cells;
  for (std::size_t cpu = 0; cpu < subject.cpus.size(); ++cpu) {
    if (!subject.cpus[cpu].method) continue;
    cells.push_back({.cpu = cpu, .seed = seed});
    if (subject.runs.has_onednn()) cells.push_back({.cpu = cpu, .onednn = false, .seed = seed});
  }
  return cells;
}

TrialOrders first_run(const PlanInput& subject) {
  return subject.runs.trials.empty() ? TrialOrders{{.survey = true}} : TrialOrders{};
}

// Its code uses threads, clocks or process ids, or it has failed where these trials pass.
bool may_be_racy(const PlanInput& subject) {
  return subject.runs.has_hint(Hint::threads) || subject.runs.has_hint(Hint::process) ||
         (subject.failed_elsewhere && std::ranges::none_of(subject.runs.trials, &Trial::failed));
}

TrialOrders matrix(const PlanInput& subject) {
  TrialOrders orders;
  if (subject.runs.trials.front().outcome == Outcome::timeout) return orders;
  for (const Setting& cell : cells_at(subject, 0)) top_up(subject, cell, 1, orders);
  return orders;
}

// Many runs in one process are cheap, but can share state. So they only tell where separate ones are worth their cost.
// They take the second seed, so that one fork also shows whether the seed matters.
TrialOrders burst(const PlanInput& subject) {
  const TestRuns& runs = subject.runs;
  if (!is_worth_exploring(subject) || count_at(subject, {.seed = 1}) > 0) return {};
  const bool parallel = runs.has_hint(Hint::parallel);
  // One thread that has given the same bits again has nothing left to vary with.
  const bool settled = !parallel && !may_be_racy(subject) && !runs.trials.front().bits.empty();
  return {{.setting = {.seed = 1},
           .repeats = affordable(subject, settled ? 2 : subject.effort.trials),
           .seconds = subject.effort.seconds * (may_be_racy(subject) ? 1 : kShareWithoutSign),
           .alone = parallel}};
}

TrialOrders repeats(const PlanInput& subject) {
  const TestRuns& runs = subject.runs;
  if (!is_worth_exploring(subject)) return {};
  const WhatVaries seen = variation_by(Factor::repeat, runs);
  const RunsInOneProcess burst = burst_of(runs);
  const bool parallel = runs.has_hint(Hint::parallel);
  TrialOrders orders;
  if (seen.outcome || seen.failing_bits) {
    top_up(subject, {.threads = 1}, affordable(subject, parallel ? kBatch : kConfirmations), orders);
    top_up(subject, {}, affordable(subject, 2 * kBatch), orders);
  } else if (seen.bits || burst.bits || burst.outcome_changes > 0 || may_be_racy(subject)) {
    const int most = subject.effort.trials * (seen.bits || burst.outcome_changes > 1 ? 4 : 1);
    top_up(subject, {}, std::min(count_at(subject, {}) + kBatch, affordable(subject, most)), orders);
  } else if (variation_by(Factor::seed, runs).bits) {
    top_up(subject, {}, kConfirmations, orders);  // was it the seed, or the new process?
  }
  for (TrialOrder& order : orders) order.alone = parallel && order.setting.threads == 0;
  if (orders.empty() && parallel) top_up(subject, {.threads = 1}, 1, orders);
  return orders;
}

TrialOrders seeds(const PlanInput& subject) {
  const TestRuns& runs = subject.runs;
  TrialOrders orders;
  if (!is_worth_exploring(subject) || !depends_on_seed(runs) || variation_by(Factor::repeat, runs).outcome)
    return orders;
  std::map<bool, int> first_seed;  // by whether it failed
  int next = 0;
  for (const Trial& trial : runs.trials) {
    if (trial.setting != Setting{.seed = trial.setting.seed} || trial.repeat > 0) continue;
    next = std::max(next, trial.setting.seed + 1);
    first_seed.try_emplace(trial.failed(), trial.setting.seed);
  }
  const int most =
      affordable(subject, first_seed.size() > 1 ? std::min(2 * kBatch, subject.effort.trials) : subject.effort.trials);
  for (int seed = next; seed < std::min(next + kBatch, most); ++seed) orders.push_back({.setting = {.seed = seed}});
  if (!orders.empty()) return orders;

  std::set<int> paired;
  for (int seed = 0; seed < std::min(kPairedSeeds, most); ++seed) paired.insert(seed);
  for (const auto& [failed, seed] : first_seed) paired.insert(seed);
  for (const int seed : paired) {
    for (const Setting& cell : cells_at(subject, seed)) top_up(subject, cell, 1, orders);
  }
  return orders;
}

// A difference between two settings counts only if each gives the same again.
TrialOrders confirmations(const PlanInput& subject) {
  const auto& trials = subject.runs.trials;
  TrialOrders orders;
  if (!is_worth_exploring(subject) || variation_by(Factor::repeat, subject.runs).outcome) return orders;
  std::map<std::tuple<std::size_t, bool, int, bool>, Setting> first_of_outcome;  // in each cell
  std::set<bool> outcomes;
  for (const Trial& trial : trials) {
    const Setting& setting = trial.setting;
    if (!trial.ran() || trial.repeat > 0 || setting.process != 0) continue;
    outcomes.insert(trial.failed());
    first_of_outcome.try_emplace({setting.cpu, setting.onednn, setting.threads, trial.failed()}, setting);
  }
  for (const auto& [cell, setting] : first_of_outcome) {
    if (outcomes.size() > 1) top_up(subject, setting, kConfirmations, orders);
  }
  return orders;
}

// Each costs a whole start of the suite, so only tests whose code or bits suggest it get many.
TrialOrders processes(const PlanInput& subject) {
  const TestRuns& runs = subject.runs;
  const WhatVaries seen = variation_by(Factor::process, runs);
  const WhatVaries again = variation_by(Factor::repeat, runs);
  if (!is_worth_exploring(subject) || seen.outcome || again.outcome || again.failing_bits ||
      variation_by(Factor::seed, runs).outcome) {
    return {};
  }
  // Something beyond opflake's control, such as a plugin, seeds each process in its own way.
  const bool unpaired = std::ranges::any_of(runs.trials, [&](const Trial& trial) {
    return trial.setting.seed == 0 && !trial.draws.empty() && trial.draws != runs.trials.front().draws;
  });
  const bool varies = unpaired || runs.has_hint(Hint::draws_at_import) || (seen.bits && !again.bits);
  const double start = runs.trials.front().start_seconds;
  int wanted = cpu_contrast(runs) || backend_contrast(runs) ? 0 : start < kQuickStartSeconds ? 3 : 2;
  // Two orders of a set look like one in 8 processes less than once in a hundred, and in 16 once in 30,000.
  if (runs.has_hint(Hint::hash))
    wanted = std::min(subject.effort.trials / 2, runs.trials.front().bits.empty() ? 16 : 8);
  if (varies) wanted = subject.effort.trials / 2;
  const double shared_start = start / 4;  // all tests share it, and several start at once
  const int most = affordable(subject, wanted, shared_start);
  const int next =
      std::ranges::max(runs.trials, {}, [](const Trial& trial) { return trial.setting.process; }).setting.process + 1;
  TrialOrders orders;
  for (int process = next; process < std::min(next + kBatch / 2, most); ++process)
    orders.push_back({.setting = {.process = process}});
  return orders;
}

constexpr auto kStages = std::to_array({first_run, matrix, burst, repeats, seeds, confirmations, processes,
                                        measurements, traces, fingerprints, tries_of_advice});

}  // namespace

std::vector<TrialOrder> next_orders(const PlanInput& subject, std::size_t& stage) {
  for (; stage < kStages.size(); ++stage) {
    if (TrialOrders orders = kStages[stage](subject); !orders.empty()) return orders;
  }
  return {};
}

}  // namespace opflake::rerun
