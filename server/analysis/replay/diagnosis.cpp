#include "server/analysis/replay/diagnosis.hpp"

#include <algorithm>

namespace opflake::analysis {

ReplayDiagnosis::ReplayDiagnosis(const Replay& replay) {
  for (const ReplayCell& cell : replay.cells) {
    if (has_run(cell) || is_wrong(cell)) {
      ran.push_back(&cell);
      if (cell.failures || cell.kernel_died) failing.push_back(&cell);
      if (is_wrong(cell)) wrong.push_back(&cell);
      crashed |= cell.kernel_died;
    } else if (cell.status == CellStatus::crash || cell.status == CellStatus::timeout) {
      lost.push_back(&cell);
    }
  }
  actual_fails = replay.actual && replay.actual->deviation.over_bound > 1;
  // Golden values may be printed short, which is harmless for as long as every output is inside the bound.
  if (replay.expected && replay.expected->outside && anything_fails()) {
    golden_wrong = is_unexplained(replay.expected);
    if (!golden_wrong) of_variant = &*replay.expected;
  }
  if (replay.actual && replay.actual->outside) {
    actual_wrong = is_unexplained(replay.actual);
    if (!actual_wrong) of_variant = &*replay.actual;
  }
  const auto experiment = std::ranges::find(replay.experiments, true, &ReplayExperiment::wrong_result);
  if (experiment != replay.experiments.end()) wrong_experiment = &*experiment;

  blamed = anything_wrong() ? wrong : failing;
  std::ranges::copy_if(ran, std::back_inserter(clean),
                       [&](const ReplayCell* cell) { return std::ranges::count(blamed, cell) == 0; });
  const auto unavailable = std::ranges::count(replay.cells, CellStatus::unavailable, &Cell::status);
  const bool most_missing = ran.empty() || 2 * (unavailable + std::ssize(lost)) > std::ssize(replay.cells);
  // A cell that hung may be the very fault, so it rules out `stable`.
  const bool unproven = most_missing || (!lost.empty() && failing.empty());
  const bool unexplained_report = replay.reported_failing && (!replay.actual || failing.empty());
  in_doubt = !anything_wrong() && (of_variant || (!actual_fails && (unproven || unexplained_report)));
}

}  // namespace opflake::analysis
