#include <fmt/format.h>

#include <algorithm>

#include "server/replay/study.hpp"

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
void extend(Bench& bench, Matrix& matrix, const spec::Variation& variation, int first, int trials) {
  if (trials < 1 || variation.repeats < 1) return;
  const std::vector<ReplayCell> more = bench.sweep(matrix.running().places, variation, first, trials);
  auto next = more.begin();
  for (ReplayCell& cell : matrix.cells) {
    if (!has_run(cell)) continue;
    if (has_run(*next)) {
      spec::accumulate(cell, *next);
    } else {
      cell = *next;
    }
    ++next;
  }
}

void run_new_inputs(Bench& bench, Matrix& matrix, bool has_bound) {
  const int first = affordable(bench.opcase(), 4, kFirstTrials);
  matrix.variation.spreads = true;
  matrix.cells = bench.sweep(matrix.places, matrix.variation, 0, first);
  if (!has_bound || !undecided(matrix.cells)) return;
  extend(bench, matrix, matrix.variation, first, affordable(bench.opcase(), 4, kMostDefaultTrials) - first);
}

void run_own_inputs(Bench& bench, Matrix& matrix) {
  spec::Variation repeated = matrix.variation;
  repeated.spreads = true;
  repeated.repeats = repeated.threads > 1 ? affordable(bench.opcase(), 8, 32) : affordable(bench.opcase(), 2, 4);
  matrix.cells = bench.sweep(matrix.places, repeated, 0, 1);
  if (std::ranges::none_of(matrix.cells, &ReplayCell::bits_vary) || !undecided(matrix.cells)) return;
  repeated.repeats = affordable(bench.opcase(), 8, kMostDefaultTrials / 4);
  extend(bench, matrix, repeated, 0, 1);
}

// A cell that was asked for at several thread counts reports the one that fails most.
void run_other_threads(Bench& bench, Matrix& matrix, int threads, int trials, Replay& replay) {
  Matrix before = matrix.running();
  before.variation.threads = threads;
  before.variation.repeats = replay.inputs_vary ? 1 : trials;
  const std::vector<ReplayCell> after =
      bench.sweep(before.places, before.variation, 0, replay.inputs_vary ? trials : 1);
  replay.experiments.push_back(
      contrast("threads", fmt::format("With {} threads, not {}", threads, matrix.variation.threads), before, after));
  auto next = after.begin();
  for (ReplayCell& cell : matrix.cells) {
    if (!has_run(cell)) continue;
    if (!has_run(*next) || next->failures > cell.failures) {
      cell = *next;
      cell.detail = fmt::format("with {} threads; {}", threads, cell.detail);
    }
    ++next;
  }
}

}  // namespace

int affordable(const spec::OpCase& opcase, int least, int most) {
  return std::clamp<double>(kCellWork / (opcase.work + kTrialOverhead), least, most);
}

Matrix Matrix::running() const {
  Matrix part{.variation = variation};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (!has_run(cells[i])) continue;
    part.places.push_back(places[i]);
    part.cells.push_back(cells[i]);
  }
  return part;
}

Matrix run_matrix(Bench& bench, const ReplayRequest& request, std::vector<Place> places, Replay& replay) {
  const spec::OpCase& opcase = bench.opcase();
  Matrix matrix{.places = std::move(places), .variation = {.threads = replay.threads, .in_place = opcase.in_place}};
  replay.inputs_vary = opcase.random() && (request.trials ? *request.trials > 1 : !opcase.seed);
  if (request.trials) {
    matrix.variation.repeats = opcase.random() ? 1 : *request.trials;
    matrix.cells = bench.sweep(matrix.places, matrix.variation, 0, opcase.random() ? *request.trials : 1);
  } else if (replay.inputs_vary) {
    run_new_inputs(bench, matrix, opcase.tolerance.has_value());
  } else {
    run_own_inputs(bench, matrix);
  }
  const Matrix ran = matrix.running();
  if (ran.cells.empty()) return matrix;
  for (std::size_t i = 1; i < request.threads.size(); ++i)
    run_other_threads(bench, matrix, request.threads[i], ran.cells[0].trials, replay);
  if (!request.trials) run_experiments(bench, matrix, replay);
  return matrix;
}

}  // namespace opflake::replay
