#include "server/replay/experiments.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace opflake::replay {
namespace {

constexpr int kOtherThreads = 4;
constexpr int kSeedsForAdvice = 512;
constexpr int kSeedsOtherwise = 8;

std::string label_of(const Place& place) { return fmt::format("{} at {}", name_of(place.backend), name_of(place.isa)); }

int most_trials(const Matrix& matrix) { return std::ranges::max(matrix.cells, {}, &Cell::trials).trials; }

std::string with_threads(int threads, int usual) {
  return fmt::format("With {} {}, not {}", threads, threads == 1 ? "thread" : "threads", usual);
}

std::string ending_for(const ReplayExperiment& experiment) {
  return experiment.wrong_result ? ", and a failure appears that rounding does not explain." : ".";
}

// Says whether two sweeps of the same places differ.
ReplayExperiment contrast(std::string varied, std::string_view how, const Matrix& before,
                          std::span<const ReplayCell> after) {
  ReplayExperiment experiment{{.varied = std::move(varied)}};
  std::vector<std::string> changes;
  for (std::size_t i = 0; i < after.size(); ++i) {
    const ReplayCell &was = before.cells[i], &now = after[i];
    if (!has_run(was) || (!has_run(now) && !is_wrong(now))) continue;
    const bool turns_wrong = now.kernel_died || (is_wrong(now) && !is_wrong(was));
    experiment.wrong_result |= turns_wrong;
    experiment.changes_bits |= now.bits != was.bits && !was.bits_vary;
    // Where the outcome varies by itself, another outcome proves nothing.
    if (!turns_wrong && (now.status == was.status || was.status == CellStatus::mixed)) continue;
    changes.push_back(fmt::format("{} goes from {} to {}{}", label_of(before.places[i]), name_of(was.status),
                                  name_of(now.status), turns_wrong ? ", which rounding does not explain" : ""));
  }
  experiment.changes_outcome = !changes.empty();
  const bool varied_before = std::ranges::any_of(before.cells, &ReplayCell::bits_vary);
  const bool varies_now = std::ranges::any_of(after, &ReplayCell::bits_vary);
  if (varied_before != varies_now) {
    experiment.changes_bits = true;
    changes.emplace_back(varies_now ? "the bits vary between repeats" : "the bits no longer vary between repeats");
  }
  if (changes.empty() && experiment.changes_bits) changes.emplace_back("the bits change but the outcome does not");
  if (changes.empty()) changes.emplace_back(varies_now ? "the outcome is the same" : "every cell gives the same bits");
  experiment.detail = fmt::format("{}, {}.", how, fmt::join(changes, "; "));
  return experiment;
}

ReplayExperiment vary_repeats(const Matrix& repeated, Matrix& matrix) {
  ReplayExperiment experiment{{.varied = "repeats"}};
  std::vector<std::string> varying;
  for (std::size_t i = 0; i < matrix.cells.size(); ++i) {
    ReplayCell& cell = matrix.cells[i];
    const ReplayCell& again = repeated.cells[i];
    if (!has_run(cell)) continue;
    cell.bits_vary = again.bits_vary;
    if (again.bits_vary) varying.push_back(label_of(matrix.places[i]));
    experiment.changes_outcome |= again.status == CellStatus::mixed;
    experiment.wrong_result |= is_wrong(again) && !is_wrong(cell);
  }
  experiment.changes_bits = !varying.empty();
  experiment.detail = fmt::format(
      "Over {} repeats on the same inputs, {}{}", most_trials(repeated),
      varying.empty() ? "every cell keeps its bits" : fmt::format("the bits vary in {}", fmt::join(varying, ", ")),
      ending_for(experiment));
  return experiment;
}

ReplayExperiment vary_seeds(Bench& bench, Matrix& matrix, bool reported_failing) {
  const bool fails = reported_failing || std::ranges::any_of(matrix.cells, &Cell::failures);
  const bool needs_advice = fails && std::ranges::none_of(matrix.cells, is_wrong);
  const int seeds = affordable(bench.opcase(), 1, needs_advice ? kSeedsForAdvice : kSeedsOtherwise);
  spec::Variation variation = matrix.variation;
  variation.spreads = true;
  const std::vector<ReplayCell> fresh = matrix.sweep_again(bench, variation, 1, seeds);

  ReplayExperiment experiment{{.varied = "seeds", .changes_bits = true}};
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    ReplayCell& cell = matrix.cells[i];
    const ReplayCell& other = fresh[i];
    experiment.wrong_result |= (other.kernel_died || other.over_envelope > kClearlyWrong) && !is_wrong(cell);
    if (!has_run(other)) continue;
    experiment.changes_outcome |= other.status != cell.status;
    ReplayCell all = cell;
    spec::accumulate(all, other);
    cell.spreads = all.spreads;
  }
  experiment.detail = fmt::format("The worst cell fails on {} of {} new seeds{}",
                                  std::ranges::max(fresh, {}, &Cell::failures).failures, seeds, ending_for(experiment));
  return experiment;
}

}  // namespace

void run_other_threads(Bench& bench, int threads, Matrix& matrix, Replay& replay) {
  if (std::ranges::none_of(matrix.cells, has_run)) return;
  spec::Variation variation = matrix.variation;
  variation.threads = threads;
  variation.repeats = replay.inputs_vary ? 1 : most_trials(matrix);
  const std::vector<ReplayCell> after =
      matrix.sweep_again(bench, variation, 0, replay.inputs_vary ? most_trials(matrix) : 1);
  replay.experiments.push_back(contrast("threads", with_threads(threads, replay.threads), matrix, after));

  const auto harm = [](const ReplayCell& cell) { return std::tuple(is_wrong(cell), !has_run(cell), cell.failures); };
  for (std::size_t i = 0; i < after.size(); ++i) {
    ReplayCell& cell = matrix.cells[i];
    if (!has_run(cell) || harm(after[i]) <= harm(cell)) continue;
    cell = after[i];
    cell.detail = fmt::format("with {} threads; {}", threads, cell.detail);
  }
}

void run_experiments(Bench& bench, Matrix& matrix, Replay& replay) {
  if (std::ranges::none_of(matrix.cells, has_run)) return;
  const spec::OpCase& opcase = bench.opcase();
  // The first trial's inputs alone, repeated.
  Matrix baseline = matrix;
  baseline.variation.spreads = false;
  if (replay.inputs_vary) {
    spec::Variation repeated = baseline.variation;
    repeated.repeats = affordable(opcase, 2, repeated.threads > 1 ? 16 : 4);
    baseline.cells = matrix.sweep_again(bench, repeated, 0, 1);
  }
  replay.experiments.push_back(vary_repeats(baseline, matrix));

  const auto vary = [&](const char* varied, const std::string& how, auto member, auto value) {
    spec::Variation variation = baseline.variation;
    variation.*member = value;
    replay.experiments.push_back(contrast(varied, how, baseline, baseline.sweep_again(bench, variation, 0, 1)));
  };
  if (std::ranges::count(replay.experiments, "threads", &Experiment::varied) == 0) {
    const int threads = replay.threads == 1 ? kOtherThreads : 1;
    vary("threads", with_threads(threads, replay.threads), &spec::Variation::threads, threads);
  }
  if (opcase.can_run_in_place())
    vary("in-place", opcase.in_place ? "Out of place" : "In place", &spec::Variation::in_place, !opcase.in_place);
  if (!opcase.in_place)
    vary("output-buffer", "With the output buffer filled with NaN beforehand", &spec::Variation::dirty_output, true);
  if (opcase.random() && !replay.inputs_vary)
    replay.experiments.push_back(vary_seeds(bench, matrix, replay.reported_failing));
}

}  // namespace opflake::replay
