#include "server/replay/experiments.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>

namespace opflake::replay {
namespace {

constexpr int kOtherThreads = 4;
constexpr int kSeedsForAdvice = 512;
constexpr int kSeedsOtherwise = 8;

std::string label_of(const Place& place) { return fmt::format("{} at {}", name_of(place.backend), name_of(place.isa)); }

int most_trials(const CellMatrix& matrix) { return std::ranges::max(matrix.cells, {}, &Cell::trials).trials; }

std::string with_threads(int threads, int usual) {
  return fmt::format("With {} {}, not {}", threads, threads == 1 ? "thread" : "threads", usual);
}

std::string ending_for(const ReplayExperiment& experiment) {
  return experiment.wrong_result ? ", and a failure appears that rounding does not explain." : ".";
}

bool turns_wrong(const ReplayCell& was, const ReplayCell& now) {
  return has_run(was) && (now.kernel_died || (is_wrong(now) && !is_wrong(was)));
}

// A wrong result that only an experiment finds belongs in the table, since the class is read from there. The first
// such run replaces every cell, so that they stay comparable, and a later one the cells that it alone shows wrong.
void show_in_matrix(std::span<const ReplayCell> after, const spec::Variation& variation, std::string_view how,
                    CellMatrix& matrix) {
  if (std::ranges::equal(matrix.cells, after, std::not_fn(turns_wrong))) return;
  const bool first = std::ranges::none_of(matrix.cells, is_wrong);
  if (first) matrix.variation = variation;
  for (std::size_t i = 0; i < after.size(); ++i) {
    ReplayCell& cell = matrix.cells[i];
    if (!turns_wrong(cell, after[i]) && !(first && has_run(after[i]))) continue;
    cell = after[i];
    cell.detail = cell.detail.empty() ? std::string(how) : fmt::format("{}; {}", how, cell.detail);
  }
}

// Says whether two sweeps of the same places differ.
ReplayExperiment contrast(std::string varied, std::string_view how, const CellMatrix& before,
                          std::span<const ReplayCell> after) {
  ReplayExperiment experiment{{.varied = std::move(varied)}};
  std::vector<std::string> changes;
  for (std::size_t i = 0; i < after.size(); ++i) {
    const ReplayCell &was = before.cells[i], &now = after[i];
    if (!has_run(was) || (!has_run(now) && !is_wrong(now))) continue;
    const bool newly_wrong = turns_wrong(was, now);
    experiment.wrong_result |= newly_wrong;
    experiment.changes_bits |= now.bits != was.bits && !was.bits_vary;
    // Where the outcome varies by itself, another outcome proves nothing.
    if (!newly_wrong && (now.status == was.status || was.status == CellStatus::mixed)) continue;
    changes.push_back(fmt::format("{} goes from {} to {}{}", label_of(before.places[i]), name_of(was.status),
                                  name_of(now.status), newly_wrong ? ", which rounding does not explain" : ""));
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

ReplayExperiment vary_repeats(const CellMatrix& repeated, CellMatrix& matrix) {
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

ReplayExperiment vary_seeds(Bench& bench, CellMatrix& matrix, bool reported_failing) {
  const bool fails = reported_failing || std::ranges::any_of(matrix.cells, &Cell::failures);
  const bool needs_advice = fails && std::ranges::none_of(matrix.cells, is_wrong);
  const int seeds = affordable(bench.opcase(), 1, needs_advice ? kSeedsForAdvice : kSeedsOtherwise);
  spec::Variation variation = matrix.variation;
  variation.spreads = true;
  const std::vector<ReplayCell> fresh = matrix.sweep_again(bench, variation, 1, seeds);

  ReplayExperiment experiment{{.varied = "seeds", .changes_bits = true}};
  std::set<int> wrong_trials;
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    ReplayCell& cell = matrix.cells[i];
    const ReplayCell& other = fresh[i];
    if ((other.kernel_died || other.over_envelope > kClearlyWrong) && !is_wrong(cell)) {
      experiment.wrong_result = true;
      if (!other.kernel_died) wrong_trials.insert(other.worst_trial);
    }
    if (!has_run(other)) continue;
    experiment.changes_outcome |= other.status != cell.status;
    ReplayCell all = cell;
    spec::accumulate(all, other);
    cell.spreads = all.spreads;
  }
  experiment.detail = fmt::format("The worst cell fails on {} of {} new seeds{}",
                                  std::ranges::max(fresh, {}, &Cell::failures).failures, seeds, ending_for(experiment));
  for (const int trial : wrong_trials) {
    const std::uint64_t seed = spec::seed_of(bench.opcase(), trial);
    show_in_matrix(matrix.sweep_again(bench, matrix.variation, trial, 1), matrix.variation,
                   fmt::format("with seed {}", seed), matrix);
    experiment.detail += fmt::format(" Every cell was then run with seed {}, and the table shows the worst.", seed);
  }
  // A kernel that died cannot say on which seed.
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    if (fresh[i].kernel_died) matrix.cells[i] = fresh[i];
  }
  return experiment;
}

}  // namespace

void run_other_threads(Bench& bench, int threads, CellMatrix& matrix, Replay& replay) {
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

void run_experiments(Bench& bench, CellMatrix& matrix, Replay& replay) {
  if (std::ranges::none_of(matrix.cells, has_run)) return;
  const spec::OpCase& opcase = bench.opcase();
  // The first trial's inputs alone, repeated.
  CellMatrix baseline = matrix;
  baseline.variation.spreads = false;
  if (replay.inputs_vary) {
    spec::Variation repeated = baseline.variation;
    repeated.repeats = affordable(opcase, 2, repeated.threads > 1 ? 16 : 4);
    baseline.cells = matrix.sweep_again(bench, repeated, 0, 1);
  }
  replay.experiments.push_back(vary_repeats(baseline, matrix));
  show_in_matrix(baseline.cells, matrix.variation, "in repeats on the same inputs", matrix);

  const auto vary = [&](const char* varied, const std::string& how, auto member, auto value) {
    spec::Variation variation = baseline.variation;
    variation.*member = value;
    const std::vector<ReplayCell> after = baseline.sweep_again(bench, variation, 0, 1);
    replay.experiments.push_back(contrast(varied, how, baseline, after));
    show_in_matrix(after, variation, static_cast<char>(std::tolower(how[0])) + how.substr(1), matrix);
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
