#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "server/analysis/replay/wording.hpp"
#include "server/analysis/verdict/level_words.hpp"

namespace opflake::analysis {
namespace {

bool has_several_versions(const Replay& replay) {
  std::set<std::string_view> seen;
  for (const Cell& cell : replay.cells) seen.insert(cell.onednn_version);
  seen.erase("");
  return seen.size() > 1;
}

// Whether a cell that differs from this one only in its host is left out of `cells`.
bool hosts_disagree(const Cell& cell, const Cells& cells, const Replay& replay) {
  return std::ranges::any_of(replay.cells, [&](const ReplayCell& other) {
    return other.isa == cell.isa && other.backend == cell.backend && other.onednn_version == cell.onednn_version &&
           other.host != cell.host && std::ranges::count(cells, &other) == 0;
  });
}

std::vector<std::int64_t> place_of(std::int64_t position, std::vector<std::int64_t> shape) {
  for (auto size = shape.rbegin(); size != shape.rend(); ++size) position /= std::exchange(*size, position % *size);
  return shape;
}

std::string describe_tensor(std::string_view subject, const Inspection& seen, const Replay& replay) {
  if (seen.outside == 0) {
    return fmt::format("{}: all {} elements are inside the rounding envelope, the furthest at {:.2g} of it.", subject,
                       seen.elements, seen.deviation.over_envelope);
  }
  return fmt::format(
      "{}: {} of {} elements are outside the rounding envelope; at {} the value is {:.9g}, the reference {:.9g}, and "
      "rounding allows {:.3g}.",
      subject, seen.outside, seen.elements, place_of(seen.worst, replay.output_shape), seen.value, seen.reference,
      seen.envelope);
}

void add_reported(const Replay& replay, const ReplayDiagnosis& diagnosis, std::vector<std::string>& facts) {
  if (replay.actual) {
    facts.push_back(describe_tensor("CI's output", *replay.actual, replay));
    Cells same;
    std::ranges::copy_if(diagnosis.ran, std::back_inserter(same),
                         [&](const Cell* cell) { return cell->bits == replay.actual->bits; });
    facts.push_back(same.empty() ? "No cell gives the same bits as CI's output."
                                 : fmt::format("CI's output has the same bits as {}.", name_cells(same, replay)));
  }
  if (replay.expected) facts.push_back(describe_tensor("The golden values", *replay.expected, replay));
  if (!replay.lookalike.empty())
    facts.push_back(fmt::format("Within rounding, the wrong values are those of {}.", replay.lookalike));
  if (replay.generated_inputs && (diagnosis.actual_wrong || diagnosis.golden_wrong)) {
    facts.emplace_back(
        "The inputs come from opflake's generator. If the test used others, give them as `data` or `npy`.");
  }
}

void add_cells(const Replay& replay, const ReplayDiagnosis& diagnosis, std::vector<std::string>& facts) {
  Cells measured;
  std::ranges::copy_if(diagnosis.ran, std::back_inserter(measured), &Cell::trials);
  if (measured.empty()) return;
  const auto [least, most] = std::ranges::minmax(measured, {}, &Cell::error);
  std::set<std::string_view> bits;
  for (const Cell* cell : measured) bits.insert(cell->bits);
  facts.push_back(
      fmt::format("The cells give {}; their greatest errors go from {:.3g} to {:.3g}, on values up to {:.3g}.",
                  bits.size() == 1 ? "the same bits" : fmt::format("{} distinct outputs", bits.size()), *least->error,
                  *most->error, replay.scale));
  if (replay.worst && replay.worst->outside) {
    facts.push_back(describe_tensor("The worst cell", *replay.worst, replay));
  } else {
    facts.push_back(
        fmt::format("Rounding can cause up to {:.3g} here; against a wider reference, the cells use at most {:.2g} of "
                    "their elements' envelopes.",
                    replay.envelope, *std::ranges::max(measured, {}, &Cell::over_envelope)->over_envelope));
  }
  const Cell* worst = std::ranges::max(measured, {}, &Cell::failures);
  if (worst->status == CellStatus::mixed) {
    facts.push_back(fmt::format(
        "The worst cell fails {} of {} {}.", worst->failures, worst->trials,
        replay.inputs_vary ? "trials on new inputs, the same in every cell" : "repeats on the same inputs"));
  }
}

void add_gaps(const Replay& replay, std::vector<std::string>& facts) {
  std::map<std::pair<CellStatus, std::string>, Cells> gaps;
  for (const ReplayCell& cell : replay.cells) {
    if (!has_run(cell)) gaps[{cell.status, cell.detail}].push_back(&cell);
  }
  for (const auto& [why, cells] : gaps)
    facts.push_back(
        fmt::format("No result from {} ({}): {}.", name_cells(cells, replay), name_of(why.first), why.second));
}

// The cells are of one library.
std::vector<std::string> name_levels(const Cells& cells, const Replay& replay) {
  std::set<Isa> levels;
  std::set<std::pair<Isa, std::string>> on_one_host;
  for (const Cell* cell : cells) {
    if (hosts_disagree(*cell, cells, replay)) {
      on_one_host.emplace(cell->isa, cell->host);
    } else {
      levels.insert(cell->isa);
    }
  }
  std::vector<std::string> names;
  while (!levels.empty()) {
    const Isa low = levels.extract(levels.begin()).value();
    Isa high = low;
    while (!levels.empty() && *levels.begin() == level_above(high)) high = levels.extract(levels.begin()).value();
    const bool tried_above = std::ranges::any_of(replay.cells, [&](const ReplayCell& cell) {
      return has_run(cell) && cell.backend == cells.front()->backend && cell.isa == level_above(high);
    });
    names.push_back(level_range(low, high, tried_above));
  }
  for (const auto& [level, host] : on_one_host) names.push_back(fmt::format("at {} on {}", title_of(level), host));
  return names;
}

}  // namespace

std::string name_cells(const Cells& cells, const Replay& replay) {
  const bool versions = has_several_versions(replay);
  std::map<std::string, Cells, std::greater<>> by_library;
  for (const ReplayCell* cell : cells) {
    std::string library = "native kernels";
    if (cell->backend == Backend::onednn) library = versions ? "oneDNN " + cell->onednn_version : "oneDNN";
    by_library[library].push_back(cell);
  }
  std::vector<std::string> groups;
  groups.reserve(by_library.size());
  for (const auto& [library, own] : by_library)
    groups.push_back(fmt::format("{} {}", library, fmt::join(name_levels(own, replay), ", ")));
  return fmt::to_string(fmt::join(groups, " and "));
}

std::vector<std::string> evidence_for(const Replay& replay, const ReplayDiagnosis& diagnosis) {
  std::vector<std::string> facts;
  add_reported(replay, diagnosis, facts);
  add_cells(replay, diagnosis, facts);
  for (const Experiment& experiment : replay.experiments) facts.push_back(experiment.detail);
  add_gaps(replay, facts);
  if (!replay.tolerance) facts.emplace_back("The case has no tolerance, so the rounding envelope is its bound.");
  facts.insert(facts.end(), replay.notes.begin(), replay.notes.end());
  return facts;
}

}  // namespace opflake::analysis
