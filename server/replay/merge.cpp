#include "server/replay/merge.hpp"

#include <algorithm>

#include "storage/json/replay.hpp"

namespace opflake::replay {
namespace {

bool stands_for(const Cell& cell, const Cell& unavailable) {
  return cell.isa == unavailable.isa && cell.backend == unavailable.backend &&
         (cell.onednn_version == unavailable.onednn_version || cell.onednn_version.empty() ||
          unavailable.onednn_version.empty());
}

void add_experiment(std::vector<ReplayExperiment>& all, const ReplayExperiment& experiment) {
  const auto weight = [](const ReplayExperiment& one) {
    return std::tuple(one.wrong_result, one.changes_outcome, one.changes_bits);
  };
  const auto same = std::ranges::find(all, experiment.varied, &Experiment::varied);
  if (same == all.end()) {
    all.push_back(experiment);
  } else if (weight(experiment) > weight(*same)) {
    *same = experiment;
  }
}

}  // namespace

Replay merge(std::span<const Replay> parts) {
  if (parts.empty()) return {};
  // Every part that could make the reference says the same of the case itself.
  Replay whole =
      std::ranges::max(parts, {}, [](const Replay& part) { return std::tuple(part.actual.has_value(), part.scale); });
  whole.cells.clear();
  whole.experiments.clear();
  for (const Replay& part : parts) {
    std::ranges::copy_if(part.cells, std::back_inserter(whole.cells),
                         [](const Cell& cell) { return cell.status != CellStatus::unavailable; });
    for (const ReplayExperiment& experiment : part.experiments) add_experiment(whole.experiments, experiment);
    if (part.worst && (!whole.worst || part.worst->deviation.over_envelope > whole.worst->deviation.over_envelope))
      whole.worst = part.worst;
    if (whole.shrunk.empty()) whole.shrunk = part.shrunk;
    whole.inputs_vary |= part.inputs_vary;
  }
  for (const Replay& part : parts) {
    for (const ReplayCell& cell : part.cells) {
      if (cell.status != CellStatus::unavailable) continue;
      if (std::ranges::none_of(whole.cells, [&](const Cell& other) { return stands_for(other, cell); }))
        whole.cells.push_back(cell);
    }
  }
  std::ranges::stable_sort(whole.cells, {}, [](const Cell& cell) {
    return std::tie(cell.isa, cell.backend, cell.onednn_version, cell.host);
  });
  for (std::size_t i = 0; i < whole.further.size(); ++i) {
    std::vector<Replay> of_case;
    for (const Replay& part : parts) {
      if (i < part.further.size()) of_case.push_back(part.further[i]);
    }
    whole.further[i] = merge(of_case);
  }
  return whole;
}

std::string merge_jobs(std::span<const std::string> parts) {
  std::vector<Replay> replays(parts.size());
  std::ranges::transform(parts, replays.begin(), json::from_text<Replay>);
  return json::to_text(merge(replays));
}

}  // namespace opflake::replay
