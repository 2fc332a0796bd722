#include <algorithm>
#include <functional>
#include <utility>

#include "probes/spec/variants.hpp"
#include "server/replay/study.hpp"

namespace opflake::replay {
namespace {

constexpr int kMostCandidates = 300;
constexpr double kShrinkWork = 2e10;
constexpr double kWorkPerWrittenNumber = 5000;  // printing it, and reading it back

using Check = std::function<bool(const spec::OpCase&)>;

double cost_of(const spec::OpCase& opcase) {
  double numbers = opcase.actual ? 2.0 * opcase.actual->numbers.size() : 0;
  for (const auto& [name, tensor] : opcase.inputs) numbers += tensor.numbers.size();
  return opcase.work + kWorkPerWrittenNumber * numbers;
}

// Takes the first cut that still fails, and starts again from there, until none does or the budget is spent.
std::optional<spec::OpCase> shrink(const spec::OpCase& opcase, const Check& still_fails) {
  std::optional<spec::OpCase> smallest;
  int tries = 0;
  double work = 0;
  for (bool shrunk = true; shrunk;) {
    shrunk = false;
    const spec::OpCase current = smallest.value_or(opcase);
    for (const spec::Cut& cut : spec::cuts_of(current)) {
      std::optional<spec::OpCase> smaller = spec::apply_cut(current, cut);
      if (!smaller) continue;
      work += cost_of(*smaller);
      if (++tries > kMostCandidates || work > kShrinkWork + 4 * opcase.work) return smallest;
      if (!still_fails(*smaller)) continue;
      smallest = std::move(smaller);
      shrunk = true;
      break;
    }
  }
  return smallest;
}

void shrink_cell(const Bench& bench, const Matrix& matrix, std::size_t which, Replay& replay) {
  const ReplayCell& cell = matrix.cells[which];
  spec::OpCase opcase = bench.opcase();
  if (opcase.random()) opcase.seed = spec::seed_of(opcase, cell.worst_trial);
  opcase.threads = matrix.variation.threads;
  opcase.actual.reset();
  opcase.expected.reset();
  const auto smallest = shrink(opcase, [&](const spec::OpCase& smaller) {
    const ReplayCell tried = bench.other(smaller).sweep(
        {&matrix.places[which], 1}, {.threads = smaller.threads, .in_place = smaller.in_place}, 0, 1)[0];
    return cell.kernel_died ? tried.kernel_died
                            : shows_wrong_result(tried) && tried.failures >= std::min(cell.failures, 1);
  });
  if (smallest) replay.shrunk = spec::case_text(*smallest);
}

// The user's kernel cannot be run again, so its output is cut along with the inputs. The old reference is cut too:
// a cut is sound only where that is still the new reference.
void shrink_reported(Bench& bench, bool golden, Replay& replay) {
  spec::OpCase opcase = bench.opcase();
  const bool fails = !golden && replay.actual->deviation.over_bound > 1;
  if (golden) opcase.actual = opcase.expected;
  opcase.expected = spec::Tensor{.dtype = Dtype::f64, .shape = opcase.output.shape, .numbers = bench.reference()};
  if (opcase.expected->numbers.empty()) return;
  auto smallest = shrink(opcase, [&](const spec::OpCase& smaller) {
    const spec::Answer judged = bench.other(smaller).judge();
    return judged.output && judged.expected->deviation.over_envelope < 1e-3 &&
           judged.output->deviation.over_envelope > 1 &&
           (judged.output->deviation.over_bound > 1 || !(fails || golden));
  });
  if (!smallest) return;
  smallest->expected = golden ? std::exchange(smallest->actual, {}) : std::nullopt;
  replay.shrunk = spec::case_text(*smallest);
}

std::string find_lookalike(const Bench& bench, bool golden) {
  for (const auto& [description, neighbour] : spec::neighbours_of(bench.opcase())) {
    const spec::Answer judged = bench.other(neighbour).judge();
    const std::optional<Inspection>& tensor = golden ? judged.expected : judged.output;
    if (tensor && tensor->outside == 0) return description;
  }
  return {};
}

}  // namespace

void explain_wrong_result(Bench& bench, const Matrix& matrix, Replay& replay) {
  const bool actual_wrong = replay.actual && replay.actual->outside;
  if (actual_wrong || (replay.expected && replay.expected->outside)) {
    if (!bench.opcase().random()) shrink_reported(bench, !actual_wrong, replay);
    replay.lookalike = find_lookalike(bench, !actual_wrong);
    return;
  }
  const auto wrong = std::ranges::find_if(
      matrix.cells, [](const ReplayCell& cell) { return cell.kernel_died || shows_wrong_result(cell); });
  if (wrong != matrix.cells.end()) shrink_cell(bench, matrix, wrong - matrix.cells.begin(), replay);
}

}  // namespace opflake::replay
