#include "server/replay/matrix.hpp"

#include <algorithm>

namespace opflake::replay {
namespace {

constexpr double kCellWork = 2e9;  // about a third of a second
constexpr double kTrialOverhead = 5e4;
constexpr int kFirstTrials = 256;
constexpr int kMostDefaultTrials = 4096;

// Errors against a relative bound have a long tail: one that has used this share of the bound may yet pass it.
constexpr double kWithinReach = 0.01;

// Whether more trials could show that the outcome varies.
bool undecided(const std::vector<ReplayCell>& cells) {
  return std::ranges::count(cells, CellStatus::mixed, &Cell::status) == 0 &&
         std::ranges::any_of(cells, [](const ReplayCell& cell) { return cell.over_bound > kWithinReach; });
}

// Runs more of the same in the cells that are still running, and adds it to them.
void extend(Bench& bench, CellMatrix& matrix, const spec::Variation& variation, int first, int trials) {
  if (trials < 1) return;
  const std::vector<ReplayCell> more = matrix.sweep_again(bench, variation, first, trials);
  for (std::size_t i = 0; i < more.size(); ++i) {
    if (has_run(matrix.cells[i])) spec::accumulate(matrix.cells[i], more[i]);
  }
}

void run_new_inputs(Bench& bench, CellMatrix& matrix) {
  const int first = affordable(bench.opcase(), 4, kFirstTrials);
  matrix.variation.spreads = true;
  matrix.cells = bench.sweep(matrix.places, matrix.variation, 0, first);
  if (!bench.opcase().tolerance || !undecided(matrix.cells)) return;
  extend(bench, matrix, matrix.variation, first, affordable(bench.opcase(), 4, kMostDefaultTrials) - first);
}

void run_own_inputs(Bench& bench, CellMatrix& matrix) {
  spec::Variation repeated = matrix.variation;
  repeated.spreads = true;
  repeated.repeats = repeated.threads > 1 ? affordable(bench.opcase(), 8, 32) : affordable(bench.opcase(), 2, 4);
  matrix.cells = bench.sweep(matrix.places, repeated, 0, 1);
  if (std::ranges::none_of(matrix.cells, &ReplayCell::bits_vary) || !undecided(matrix.cells)) return;
  repeated.repeats = affordable(bench.opcase(), 8, kMostDefaultTrials / 4);
  extend(bench, matrix, repeated, 0, 1);
}

}  // namespace

int affordable(const spec::OpCase& opcase, int least, int most) {
  return std::clamp<double>(kCellWork / (opcase.work + kTrialOverhead), least, most);
}

std::vector<ReplayCell> CellMatrix::sweep_again(Bench& bench, const spec::Variation& other, int first,
                                                int trials) const {
  std::vector<Place> running = places;
  for (std::size_t i = 0; i < running.size(); ++i) {
    if (!has_run(cells[i])) running[i].worker = nullptr;
  }
  return bench.sweep(running, other, first, trials);
}

CellMatrix run_matrix(Bench& bench, std::vector<Place> places, const Replay& replay, std::optional<int> trials) {
  const spec::OpCase& opcase = bench.opcase();
  CellMatrix matrix{.places = std::move(places), .variation = {.threads = replay.threads, .in_place = opcase.in_place}};
  if (trials) {
    matrix.variation.repeats = opcase.random() ? 1 : *trials;
    matrix.cells = bench.sweep(matrix.places, matrix.variation, 0, opcase.random() ? *trials : 1);
  } else if (replay.inputs_vary) {
    run_new_inputs(bench, matrix);
  } else {
    run_own_inputs(bench, matrix);
  }
  return matrix;
}

}  // namespace opflake::replay
