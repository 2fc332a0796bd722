#include "server/analysis/rerun/cells.hpp"

#include <fmt/format.h>

#include <cmath>

#include "server/analysis/rerun/variation.hpp"

namespace opflake::rerun {
namespace {

CellStatus status_of(const Cell& cell, std::optional<Outcome> failure) {
  if (failure == Outcome::crash) return CellStatus::crash;
  if (failure == Outcome::timeout) return CellStatus::timeout;
  if (cell.failures == 0) return CellStatus::pass;
  return cell.failures == cell.trials ? CellStatus::fail : CellStatus::mixed;
}

Cell cell_of(const TestRuns& runs, const Cpu& cpu, const Setting& place) {
  Cell cell{.isa = cpu.machine.isa.value(),
            .backend = place.onednn && runs.has_onednn() ? Backend::onednn : Backend::native,
            .host = cpu.profile,
            .method = cpu.method_name(),
            .detail = cpu.proof};
  std::optional<Outcome> failure;
  std::string reported;
  for (const Trial& trial : runs.trials) {
    const Setting& setting = trial.setting;
    if (setting.cpu != place.cpu || setting.onednn != place.onednn || setting.threads != 0 || trial.repeat > 0)
      continue;
    if (!trial.ran()) {
      cell.status = CellStatus::unsupported;
      reported = trial.text;
      continue;
    }
    if (cell.trials++ == 0) {
      cell.bits = trial.bits;
      reported = trial.dispatch;
    }
    cell.failures += trial.failed();
    if (trial.failed()) failure = std::max(failure.value_or(trial.outcome), trial.outcome);
    const auto& compared = trial.comparison;
    if (compared && !compared->structural && !std::isnan(cell.error.value_or(0)) && !(compared->error <= cell.error)) {
      cell.error = compared->error;
    }
  }
  if (!reported.empty()) cell.detail += "; " + reported;
  if (cell.trials > 0) cell.status = status_of(cell, failure);
  if (cell.trials > 0 && cpu.method != cpu::Method::switches) cell.effective_isa = cpu.machine.isa;
  return cell;
}

}  // namespace

std::vector<Cell> cells_of(const TestRuns& runs, std::span<const Cpu> cpus) {
  std::vector<Cell> cells;
  for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu) {
    cells.push_back(cell_of(runs, cpus[cpu], {.cpu = cpu}));
    if (runs.has_onednn()) cells.push_back(cell_of(runs, cpus[cpu], {.cpu = cpu, .onednn = false}));
  }
  return cells;
}

std::vector<Experiment> experiments_of(const TestRuns& runs) {
  constexpr auto kVaried = name_list("repeats", "seeds", "processes", "threads");
  const WhatVaries repeats = variation_by(Factor::repeat, runs);
  std::vector<Experiment> experiments;
  for (const Factor factor : {Factor::repeat, Factor::seed, Factor::process, Factor::threads}) {
    const WhatVaries seen = variation_by(factor, runs);
    if (seen.trials < 2) continue;
    // What varies between plain repeats cannot be put down to anything else.
    const bool own = factor == Factor::repeat;
    experiments.push_back({std::string(kVaried[static_cast<int>(factor)]), seen.outcome && (own || !repeats.outcome),
                           seen.bits && (own || !repeats.bits),
                           fmt::format("{} of {} trials failed", seen.failures, seen.trials)});
  }
  return experiments;
}

}  // namespace opflake::rerun
