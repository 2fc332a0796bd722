#include <fmt/ranges.h>

#include <algorithm>

#include "server/replay/study.hpp"

namespace opflake::replay {
namespace {

constexpr int kOtherThreads = 4;
constexpr int kSeedsForAdvice = 512;
constexpr int kSeedsOtherwise = 8;

std::string label_of(const Place& place) { return fmt::format("{} at {}", name_of(place.backend), name_of(place.isa)); }

void vary_repeats(const Matrix& baseline, Matrix& matrix, Replay& replay) {
  ReplayExperiment repeats{{.varied = "repeats"}};
  std::vector<std::string> varying;
  auto seen = baseline.cells.begin();
  for (std::size_t i = 0; i < matrix.cells.size(); ++i) {
    if (!has_run(matrix.cells[i])) continue;
    matrix.cells[i].bits_vary = seen->bits_vary;
    if (seen->bits_vary) varying.push_back(label_of(matrix.places[i]));
    repeats.changes_outcome |= seen++->status == CellStatus::mixed;
  }
  repeats.changes_bits = !varying.empty();
  repeats.detail =
      fmt::format("Over {} repeats on the same inputs, ", std::ranges::max(baseline.cells, {}, &Cell::trials).trials);
  repeats.detail +=
      varying.empty() ? "every cell keeps its bits." : fmt::format("the bits vary in {}.", fmt::join(varying, ", "));
  replay.experiments.push_back(repeats);
}

void vary_seeds(Bench& bench, Matrix& matrix, Replay& replay) {
  const Matrix running = matrix.running();
  const bool fails = replay.reported_failing || std::ranges::any_of(running.cells, &Cell::failures);
  const bool wrong =
      std::ranges::any_of(running.cells, [](const ReplayCell& cell) { return shows_wrong_result(cell); });
  const int seeds = affordable(bench.opcase(), 1, fails && !wrong ? kSeedsForAdvice : kSeedsOtherwise);
  spec::Variation variation = matrix.variation;
  variation.spreads = true;
  const std::vector<ReplayCell> fresh = bench.sweep(running.places, variation, 1, seeds);

  ReplayExperiment experiment{{.varied = "seeds", .changes_bits = true}};
  int most_failures = 0;
  auto seen = fresh.begin();
  for (ReplayCell& cell : matrix.cells) {
    if (!has_run(cell)) continue;
    const ReplayCell& other = *seen++;
    if (!has_run(other)) continue;
    experiment.changes_outcome |= other.status != cell.status;
    experiment.wrong_result |= other.over_envelope > kClearlyWrong && !shows_wrong_result(cell);
    most_failures = std::max(most_failures, other.failures);
    ReplayCell all = cell;
    spec::accumulate(all, other);
    cell.spreads = all.spreads;
  }
  experiment.detail =
      fmt::format("The worst cell fails on {} of {} new seeds{}.", most_failures, seeds,
                  experiment.wrong_result ? ", and an error appears that rounding does not explain" : "");
  replay.experiments.push_back(experiment);
}

}  // namespace

ReplayExperiment contrast(std::string varied, std::string_view how, const Matrix& before,
                          std::span<const ReplayCell> after) {
  ReplayExperiment experiment{{.varied = std::move(varied)}};
  std::vector<std::string> changes;
  for (std::size_t i = 0; i < after.size(); ++i) {
    const ReplayCell &was = before.cells[i], &now = after[i];
    if (!has_run(was) || (!has_run(now) && !now.kernel_died)) continue;
    const bool turns_wrong = now.kernel_died || (shows_wrong_result(now) && !shows_wrong_result(was));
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
  if (changes.empty()) {
    changes.emplace_back(experiment.changes_bits ? "the bits change but the outcome does not"
                         : varies_now            ? "the outcome is the same"
                                                 : "every cell gives the same bits");
  }
  experiment.detail = fmt::format("{}, {}.", how, fmt::join(changes, "; "));
  return experiment;
}

void run_experiments(Bench& bench, Matrix& matrix, Replay& replay) {
  const spec::OpCase& opcase = bench.opcase();
  Matrix baseline = matrix.running();
  if (baseline.places.empty()) return;
  baseline.variation.spreads = false;
  if (replay.inputs_vary) {
    spec::Variation repeated = baseline.variation;
    repeated.repeats = affordable(opcase, 2, repeated.threads > 1 ? 16 : 4);
    baseline.cells = bench.sweep(baseline.places, repeated, 0, 1);
  }
  vary_repeats(baseline, matrix, replay);

  const auto vary = [&](const char* varied, const std::string& how, auto member, auto value) {
    spec::Variation variation = baseline.variation;
    variation.*member = value;
    replay.experiments.push_back(contrast(varied, how, baseline, bench.sweep(baseline.places, variation, 0, 1)));
  };
  if (std::ranges::count(replay.experiments, "threads", &Experiment::varied) == 0) {
    const int threads = replay.threads == 1 ? kOtherThreads : 1;
    vary("threads", fmt::format("With {} {}, not {}", threads, threads == 1 ? "thread" : "threads", replay.threads),
         &spec::Variation::threads, threads);
  }
  if (opcase.can_run_in_place())
    vary("in-place", opcase.in_place ? "Out of place" : "In place", &spec::Variation::in_place, !opcase.in_place);
  if (!opcase.in_place)
    vary("output-buffer", "With the output buffer filled with NaN beforehand", &spec::Variation::dirty_output, true);
  if (opcase.random() && !replay.inputs_vary) vary_seeds(bench, matrix, replay);
}

}  // namespace opflake::replay
