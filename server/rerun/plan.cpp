#include "server/rerun/plan.hpp"

#include <algorithm>
#include <set>

#include "server/analysis/rerun/harm.hpp"
#include "server/analysis/rerun/variation.hpp"

namespace opflake::rerun {
namespace {

constexpr int kBatch = 8;
constexpr int kPairedSeeds = 8;
constexpr int kConfirmations = 3;
constexpr int kFewProcesses = 3;

using Orders = std::vector<Order>;

int count_at(const Subject& subject, const Setting& setting) {
  return std::ranges::count_if(subject.runs.trials,
                               [&](const Trial& trial) { return trial.setting == setting && trial.repeat == 0; });
}

// Orders what is missing of `count` trials at the setting.
void top_up(const Subject& subject, const Setting& setting, int count, Orders& orders) {
  for (int i = count_at(subject, setting); i < count; ++i) orders.push_back({.setting = setting});
}

int affordable(const Subject& subject, int wanted, double overhead = 0) {
  const double seconds = overhead + std::ranges::min(subject.runs.trials, {}, [](const Trial& trial) {
                                      return trial.seconds > 0 ? trial.seconds : INFINITY;
                                    }).seconds;
  return std::min<double>(wanted, std::max<double>(kConfirmations, subject.effort.seconds / std::max(seconds, 1e-6)));
}

// A test that hangs would cost a whole timeout for each further trial.
bool is_worth_exploring(const Subject& subject) {
  const auto& trials = subject.runs.trials;
  return trials.front().ran() && std::ranges::count(trials, Outcome::timeout, &Trial::outcome) == 0;
}

std::vector<Setting> cells_at(const Subject& subject, int seed) {
  std::vector<Setting> cells;
  for (std::size_t cpu = 0; cpu < subject.cpus.size(); ++cpu) {
    if (subject.cpus[cpu].method.empty()) continue;
    cells.push_back({.cpu = cpu, .seed = seed});
    if (subject.runs.has_onednn()) cells.push_back({.cpu = cpu, .onednn = false, .seed = seed});
  }
  return cells;
}

Orders first_run(const Subject& subject) { return subject.runs.trials.empty() ? Orders{{.survey = true}} : Orders{}; }

Orders matrix(const Subject& subject) {
  Orders orders;
  if (subject.runs.trials.front().outcome == Outcome::timeout) return orders;
  for (const Setting& cell : cells_at(subject, 0)) top_up(subject, cell, 1, orders);
  if (is_worth_exploring(subject)) top_up(subject, {.seed = 1}, 1, orders);
  if (is_worth_exploring(subject)) top_up(subject, {.threads = 1}, 1, orders);
  return orders;
}

// Many runs in one process are cheap, but can share state. So they only tell where separate ones are worth their cost.
Orders repeats(const Subject& subject) {
  const TestRuns& runs = subject.runs;
  if (!is_worth_exploring(subject)) return {};
  const int done = count_at(subject, {});
  if (done == 1) return {{.repeats = affordable(subject, subject.effort.trials)}, {}};

  const Variation seen = variation_by(Factor::repeat, runs);
  const Burst burst = burst_of(runs);
  Orders orders;
  if (seen.outcome || seen.failing_bits) {
    top_up(subject, {.threads = 1}, affordable(subject, 3 * kBatch), orders);
    top_up(subject, {}, affordable(subject, 2 * kBatch), orders);
  } else if (seen.bits || burst.bits || burst.outcome_changes > 0 || runs.has_hint("threads") ||
             runs.has_hint("process")) {
    const int most = subject.effort.trials * (seen.bits || burst.outcome_changes > 1 ? 4 : 1);
    top_up(subject, {}, std::min(done + kBatch, affordable(subject, most)), orders);
  }
  return orders;
}

Orders seeds(const Subject& subject) {
  const TestRuns& runs = subject.runs;
  Orders orders;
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
Orders confirmations(const Subject& subject) {
  const auto& trials = subject.runs.trials;
  Orders orders;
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
Orders processes(const Subject& subject) {
  const TestRuns& runs = subject.runs;
  const Variation seen = variation_by(Factor::process, runs);
  const Variation again = variation_by(Factor::repeat, runs);
  if (!is_worth_exploring(subject) || seen.outcome || again.outcome || again.failing_bits ||
      variation_by(Factor::seed, runs).outcome) {
    return {};
  }
  // Something beyond opflake's control, such as a plugin, seeds each process in its own way.
  const bool unpaired = std::ranges::any_of(runs.trials, [&](const Trial& trial) {
    return trial.setting.seed == 0 && !trial.draws.empty() && trial.draws != runs.trials.front().draws;
  });
  const bool suspect = unpaired || runs.has_hint("hash") || runs.has_hint("import") || (seen.bits && !again.bits);
  const bool explained = cpu_contrast(runs) || backend_contrast(runs);
  const double shared_start = runs.trials.front().start_seconds / 4;  // all tests share it, and lanes run at once
  const int most = affordable(subject,
                              suspect     ? subject.effort.trials / 2
                              : explained ? 0
                                          : kFewProcesses,
                              shared_start);
  const int next =
      std::ranges::max(runs.trials, {}, [](const Trial& trial) { return trial.setting.process; }).setting.process + 1;
  Orders orders;
  for (int process = next; process < std::min(next + kBatch / 2, most); ++process)
    orders.push_back({.setting = {.process = process}});
  return orders;
}

Orders noise_orders(const Subject& subject, bool deep) {
  Orders orders;
  for (const std::size_t index : telling_failures(subject.runs)) {
    Trial& trial = subject.runs.trials[index];
    if (!trial.comparison || harm_of(*trial.comparison).measured) continue;
    const bool measured = trial.noise && !trial.noise->comparisons.empty();
    const bool unexplained = measured && harm_of(*trial.noise).severity != Severity::rounding;
    if (deep ? unexplained && !trial.noise->deep : !trial.noise) {
      orders.push_back({.setting = trial.setting, .measure = &trial, .deep = deep});
    }
  }
  return orders;
}

constexpr auto kStages = std::to_array<Stage>({
    {"first run", first_run},
    {"CPUs and backends", matrix},
    {"repeats", repeats, true},
    {"seeds", seeds},
    {"confirming", confirmations},
    {"processes", processes},
    {"noise", [](const Subject& subject) { return noise_orders(subject, false); }},
    {"noise of sums", [](const Subject& subject) { return noise_orders(subject, true); }},
});

}  // namespace

std::span<const Stage> stages() { return kStages; }

}  // namespace opflake::rerun
