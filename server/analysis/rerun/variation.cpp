#include "server/analysis/rerun/variation.hpp"

#include <map>
#include <set>

namespace opflake::rerun {
namespace {

// Six of six the same way happens by chance once in 32.
constexpr int kOneSidedSeeds = 6;

struct TrialTally {
  int trials = 0;
  int failures = 0;
  std::set<std::string_view> bits;  // of runs that got equally far: passes and failures stop at different places
  std::set<std::string_view> failing_bits;
  std::set<Setting> settings;

  void add(const Trial& trial) {
    ++trials;
    failures += trial.failed();
    settings.insert(trial.setting);
    if (!trial.bits.empty()) (trial.failed() ? failing_bits : bits).insert(trial.bits);
  }
  bool mixed() const { return failures > 0 && failures < trials; }
};

bool counts(const Trial& trial) { return trial.ran() && trial.repeat == 0; }

Setting without(Factor factor, Setting setting) {
  if (factor == Factor::seed) setting.seed = 0;
  if (factor == Factor::process) setting.process = 0;
  if (factor == Factor::threads) setting.threads = 0;
  return setting;
}

bool fails_where_other_passes(const std::map<int, TrialTally>& cell, const std::map<int, TrialTally>& other) {
  int paired = 0, only_here = 0, only_there = 0;
  for (const auto& [seed, here] : cell) {
    const auto there = other.find(seed);
    if (there == other.end()) continue;
    if (here.mixed() || there->second.mixed()) return false;
    ++paired;
    only_here += here.failures > 0 && there->second.failures == 0;
    only_there += here.failures == 0 && there->second.failures > 0;
  }
  return only_there == 0 && only_here > 0 && (only_here == paired || only_here >= kOneSidedSeeds);
}

std::optional<CellContrast> contrast_between(const TestRuns& runs, bool cpus) {
  // Each CPU has a process of its own, so what varies with the process would pass for a contrast.
  if (variation_by(Factor::repeat, runs).outcome || variation_by(Factor::process, runs).outcome) return std::nullopt;
  std::map<Setting, std::map<int, TrialTally>> cells;
  for (const Trial& trial : runs.trials) {
    if (counts(trial) && trial.setting.threads == 0 && trial.setting.process == 0) {
      cells[without(Factor::seed, trial.setting)][trial.setting.seed].add(trial);
    }
  }
  for (const auto& [failing, here] : cells) {
    for (const auto& [passing, there] : cells) {
      const bool comparable = cpus ? failing.onednn == passing.onednn : failing.cpu == passing.cpu;
      if (comparable && fails_where_other_passes(here, there)) return CellContrast{failing, passing};
    }
  }
  return std::nullopt;
}

}  // namespace

WhatVaries variation_by(Factor factor, const TestRuns& runs, const TrialFilter& wanted) {
  std::map<Setting, TrialTally> groups;
  for (const Trial& trial : runs.trials) {
    if (counts(trial) && (!wanted || wanted(trial))) groups[without(factor, trial.setting)].add(trial);
  }
  WhatVaries found;
  for (const auto& [setting, tally] : groups) {
    if (factor != Factor::repeat && tally.settings.size() < 2) continue;
    if (std::pair(tally.mixed(), tally.trials) > std::pair(found.outcome, found.trials)) {
      found.trials = tally.trials;
      found.failures = tally.failures;
    }
    found.outcome |= tally.mixed();
    found.failing_bits |= tally.failing_bits.size() > 1;
    found.bits |= tally.bits.size() > 1 || tally.failing_bits.size() > 1 || tally.mixed();
  }
  return found;
}

RunsInOneProcess burst_of(const TestRuns& runs) {
  RunsInOneProcess burst;
  for (std::size_t i = 1; i < runs.trials.size(); ++i) {
    if (runs.trials[i].repeat == 0) continue;
    burst.outcome_changes += runs.trials[i].failed() != runs.trials[i - 1].failed();
    burst.bits |= runs.trials[i].bits != runs.trials[i - 1].bits;
  }
  return burst;
}

bool depends_on_seed(const TestRuns& runs) {
  std::set<std::string_view> draws;
  for (const Trial& trial : runs.trials) {
    if (counts(trial) && without(Factor::seed, trial.setting) == Setting{}) draws.insert(trial.draws);
  }
  const WhatVaries seeds = variation_by(Factor::seed, runs);
  return draws.size() > 1 || (seeds.bits && !variation_by(Factor::repeat, runs).bits);
}

std::optional<CellContrast> cpu_contrast(const TestRuns& runs) { return contrast_between(runs, true); }
std::optional<CellContrast> backend_contrast(const TestRuns& runs) { return contrast_between(runs, false); }

}  // namespace opflake::rerun
