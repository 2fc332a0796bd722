#include "server/replay/explain.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "probes/spec/cuts.hpp"
#include "probes/spec/neighbours.hpp"

namespace opflake::replay {
namespace {

constexpr int kMostCandidates = 300;
constexpr double kShrinkWork = 2e10;
constexpr double kWorkPerWrittenNumber = 5000;  // printing it, and reading it back
constexpr double kWorkPerEncodedNumber = 500;   // the same in base64

using CasePredicate = std::function<bool(const spec::OpCase&)>;

double cost_of(const spec::OpCase& opcase) {
  const auto writing = [](const spec::Tensor& tensor) {
    const std::size_t count = tensor.numbers.size();
    return count * (count > spec::kLongestList ? kWorkPerEncodedNumber : kWorkPerWrittenNumber);
  };
  double work = opcase.work + (opcase.actual ? 2 * writing(*opcase.actual) : 0);
  for (const auto& [name, tensor] : opcase.inputs) work += writing(tensor);
  return work;
}

// Takes the first cut that still fails, and starts again from there, until none does or the budget is spent.
std::optional<spec::OpCase> shrink(const spec::OpCase& opcase, const CasePredicate& still_fails) {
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

void shrink_cell(const Bench& bench, const CellMatrix& matrix, std::size_t which, Replay& replay) {
  const ReplayCell& cell = matrix.cells[which];
  spec::OpCase opcase = bench.opcase();
  if (opcase.random()) opcase.seed = spec::seed_of(opcase, cell.worst_trial);
  opcase.threads = matrix.variation.threads;
  opcase.in_place = matrix.variation.in_place;
  opcase.actual.reset();
  opcase.expected.reset();
  const spec::Variation once{
      .threads = opcase.threads, .in_place = opcase.in_place, .dirty_output = matrix.variation.dirty_output};
  const auto smallest = shrink(opcase, [&](const spec::OpCase& smaller) {
    const ReplayCell tried = bench.other(smaller).sweep({&matrix.places[which], 1}, once, 0, 1)[0];
    return cell.kernel_died ? tried.kernel_died
                            : shows_wrong_result(tried) && tried.failures >= std::min(cell.failures, 1);
  });
  // Where nothing smaller fails, the case still needs the seed that does.
  if (smallest || opcase.seed != bench.opcase().seed) replay.shrunk = spec::case_text(smallest.value_or(opcase));
}

// The first whose envelope holds the golden values, or CI's output.
std::string find_neighbour(const Bench& bench, const std::vector<spec::Neighbour>& neighbours, bool golden) {
  for (const spec::Neighbour& neighbour : neighbours) {
    const spec::Answer judged = bench.other(neighbour.opcase).judge();
    const std::optional<Inspection>& tensor = golden ? judged.expected : judged.output;
    if (tensor && tensor->outside == 0) return neighbour.description;
  }
  return {};
}

// The user's kernel cannot be run again, so its output is cut along with the inputs. The old reference is cut too:
// a cut is sound only where that is still the new reference.
void shrink_reported(const Bench& bench, bool golden, Replay& replay) {
  spec::OpCase opcase = bench.opcase();
  const bool fails = !golden && replay.actual->deviation.over_bound > 1;
  if (golden) opcase.actual = opcase.expected;
  opcase.expected = spec::Tensor{
      .dtype = Dtype::f64, .shape = opcase.output.shape, .numbers = bench.other(bench.opcase()).reference()};
  if (opcase.expected->numbers.empty()) return;
  auto smallest = shrink(opcase, [&](const spec::OpCase& smaller) {
    const spec::Answer judged = bench.other(smaller).judge();
    if (!judged.output || !judged.output->outside || judged.expected->deviation.over_envelope >= 1e-3) return false;
    if ((fails || golden) && judged.output->deviation.over_bound <= 1) return false;
    return find_neighbour(bench, spec::variants_of(smaller), false).empty();
  });
  if (!smallest) return;
  smallest->expected = golden ? std::exchange(smallest->actual, {}) : std::nullopt;
  replay.shrunk = spec::case_text(*smallest);
}

}  // namespace

void find_variants(const Bench& bench, Replay& replay) {
  if (is_unexplained(replay.actual))
    replay.actual->variant = find_neighbour(bench, spec::variants_of(bench.opcase()), false);
  if (is_unexplained(replay.expected))
    replay.expected->variant = find_neighbour(bench, spec::variants_of(bench.opcase()), true);
}

void explain_wrong_result(const Bench& bench, const CellMatrix& matrix, Replay& replay) {
  if (is_unexplained(replay.actual) || is_unexplained(replay.expected)) {
    const bool golden = !is_unexplained(replay.actual);
    if (!bench.opcase().random()) shrink_reported(bench, golden, replay);
    replay.lookalike = find_neighbour(bench, spec::lookalikes_of(bench.opcase()), golden);
    return;
  }
  const auto wrong = std::ranges::find_if(matrix.cells, is_wrong);
  if (wrong != matrix.cells.end()) shrink_cell(bench, matrix, wrong - matrix.cells.begin(), replay);
}

}  // namespace opflake::replay
