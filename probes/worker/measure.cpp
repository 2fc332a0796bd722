#include "probes/worker/measure.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include "probes/spec/numbers.hpp"
#include "probes/worker/modules.hpp"

namespace opflake::worker {
namespace {

// Whole rows around the worst element, where they are short enough, so that a pattern along a row can be seen.
TensorSample sample_around(std::int64_t worst, const TrialReference& standard, const std::vector<double>& values) {
  constexpr std::int64_t kMost = TensorSample::kMostElements;
  const spec::Shape& shape = standard.opcase.output.shape;
  const std::int64_t count = std::ssize(values), row = shape.empty() ? 1 : shape.back();
  TensorSample sample;
  std::int64_t start = 0;
  if (count <= kMost) {
    sample.shape = shape;
  } else if (row <= kMost) {
    sample.shape = {kMost / row, row};
    const std::int64_t block = kMost / row * row;
    start = std::min(worst / block * block, count - block);
  } else {
    sample.shape = {kMost};
    start = std::min(worst, (worst / row + 1) * row - kMost);
  }
  const std::int64_t end = start + spec::product(sample.shape);
  sample.expected.assign(standard.reference + start, standard.reference + end);
  sample.actual.assign(values.begin() + start, values.begin() + end);
  return sample;
}

}  // namespace

std::vector<Spread> empty_spreads(double typical) {
  if (typical == 0) return {{{1, 0}, 1}};
  return {{{1, 0}, 1}, {{typical, 1}, 2 * typical}, {{typical / 64, 1}, typical}};
}

Deviation measure(const TrialReference& standard, Dtype dtype, const void* output, std::vector<Spread>& spreads) {
  const std::optional<Tolerance>& tolerance = standard.opcase.tolerance;
  std::array<ops::Bound, 5> bounds{{{standard.reference, standard.envelope}}};
  int count = 1;
  if (tolerance) {
    bounds[count++] = {standard.expected, nullptr, tolerance->atol, tolerance->rtol};
  } else if (standard.expected != standard.reference) {
    // The golden values are rounded too.
    bounds[count++] = {standard.expected, standard.envelope, 0, 0, 2};
  }
  const int test = count - 1;
  for (const Spread& spread : spreads)
    bounds.at(count++) = {standard.expected, nullptr, spread.form.atol, spread.form.rtol};
  std::array<ops::Excess, bounds.size()> excess;
  best_module().compare(dtype, output, spec::product(standard.opcase.output.shape), bounds.data(), excess.data(),
                        count);
  for (std::size_t i = 0; i < spreads.size(); ++i) {
    const double factor = excess[test + 1 + i].ratio;
    Spread& spread = spreads[i];
    ++spread.trials;
    spread.greatest = std::max(spread.greatest, factor);
    spread.sum += factor;
    spread.sum_of_squares += factor * factor;
  }
  return {excess[test].error, excess[test].bound, excess[test].ratio, excess[0].ratio};
}

Inspection inspect(const TrialReference& standard, Dtype dtype, const void* output) {
  std::vector<Spread> none;
  Inspection inspection{.deviation = measure(standard, dtype, output, none),
                        .elements = spec::product(standard.opcase.output.shape)};
  std::vector<double> values(inspection.elements);
  best_module().f64.load(dtype, output, values.data(), inspection.elements);
  std::pair<double, double> furthest;  // over the envelope, and then in itself
  for (std::int64_t i = 0; i < inspection.elements; ++i) {
    const double reference = standard.reference[i];
    if (values[i] == reference || (std::isnan(values[i]) && std::isnan(reference))) continue;
    const double distance = std::isnan(values[i] - reference) ? HUGE_VAL : std::abs(values[i] - reference);
    inspection.outside += distance > standard.envelope[i];
    if (const std::pair reach{distance / standard.envelope[i], distance}; reach > furthest) {
      furthest = reach;
      inspection.worst = i;
    }
  }
  inspection.value = values[inspection.worst];
  inspection.reference = standard.reference[inspection.worst];
  inspection.envelope = standard.envelope[inspection.worst];
  inspection.sample = sample_around(inspection.worst, standard, values);
  return inspection;
}

std::string bits_of(const spec::OpCase& opcase, const void* output) {
  return fmt::format("{:016x}",
                     XXH3_64bits(output, spec::product(opcase.output.shape) * spec::size_of(opcase.output.dtype)));
}

}  // namespace opflake::worker
