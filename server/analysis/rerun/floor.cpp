#include "server/analysis/rerun/floor.hpp"

#include <algorithm>
#include <cmath>

namespace opflake::rerun {
namespace {

// A sound kernel is a short chain of operations. Each errs by about a roundoff of its operands or of its result, and
// the judged elements are the worst of many.
constexpr double kChain = 6;
// Adding terms one by one errs by about a third of the 1-norm where they cancel, with a heavy tail, since the partial
// sums wander. Where they do not, it errs by about a third of a roundoff of the sum, times the root of their number.
constexpr double kOfTotalResponse = 2.5;
constexpr double kOfRootOfTerms = 1.5;
// Factorisations and transforms are accurate in norm: to this many roundoffs, times the root of their order.
constexpr double kInNorm = 24;
// In the half types a few roundoffs are several per cent, which a fault can be too.
constexpr double kPlainInHalfTypes = 4;
// An element's jitter is the greatest of a few samples. So a rounding error is typically one or two times its jitter,
// and a rare one several times that.
constexpr double kTypicalOverJitter = 4;
constexpr double kWorstOverJitter = 16;
// Between the quartiles of figures that differ only because they come from a few runs.
constexpr double kChanceSpread = 3;

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + values.size() / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// The upper quartile over the lower.
double spread_of(std::vector<double> values) {
  std::ranges::sort(values);
  const double lower = values[values.size() / 4];
  return lower > 0 ? values[values.size() * 3 / 4] / lower : INFINITY;
}

bool is_half(Dtype dtype) { return unit_roundoff(dtype) > unit_roundoff(Dtype::f32); }

double roundoff_at(double magnitude, Dtype dtype) {
  const double smallest_normal = dtype == Dtype::f64 ? 0x1p-1021 : dtype == Dtype::f16 ? 0x1p-14 : 0x1p-126;
  return unit_roundoff(dtype) * std::max(magnitude, smallest_normal);
}

// From a few runs, some element's figure comes out low by chance, so it borrows from the rest. Where the figures follow
// the magnitudes more closely than they follow each other, a small element borrows no more than its share.
std::vector<double> steadied(std::vector<double> figures, const std::vector<double>& magnitudes) {
  figures.resize(magnitudes.size());
  std::vector<double> relative(figures.size());
  for (std::size_t i = 0; i < figures.size(); ++i) relative[i] = magnitudes[i] > 0 ? figures[i] / magnitudes[i] : 0;
  const double usual = median_of(figures), usual_relative = median_of(relative);
  const bool alike = spread_of(figures) < std::min(kChanceSpread, spread_of(relative));
  for (std::size_t i = 0; i < figures.size(); ++i)
    figures[i] = std::max(figures[i], alike ? usual : std::min(usual, usual_relative * magnitudes[i]));
  return figures;
}

// Whether an element is judged as the largest is: the test asks no more of it, or no sound kernel gives more.
bool is_judged_in_norm(const TrialComparison& compared, double magnitude) {
  if (compared.order > 0 || compared.operand_scale > 0) return true;
  if (compared.figure) return compared.figure == BareFigure::absolute;
  const double largest_bound = compared.atol + compared.rtol * compared.scale;
  return largest_bound > 0 && 2 * (compared.atol + compared.rtol * magnitude) >= largest_bound;
}

// The ratio of the two norms stands for the root of the number of terms. In a very long sum the 2-norm can be too small
// to measure, and then every element of the inputs may be a term.
double root_of_terms(const std::vector<double>& response, const std::vector<double>& total, double inputs) {
  std::vector<double> ratios(response.size());
  for (std::size_t i = 0; i < response.size(); ++i) ratios[i] = total[i] > 0 ? total[i] / response[i] : 0;
  return std::min(median_of(ratios), std::sqrt(std::max(inputs, 0.0)));
}

// How many roundoffs a long sum, or a long chain of any operations, may have added. Where the kernel also cancels by
// enough to explain as much, the error cannot be put down to the sum.
double length_allowed(const TrialComparison& compared, double terms) {
  if (is_half(compared.dtype)) return 0;  // a sound kernel adds in float32
  const double length = std::max(terms, std::sqrt(std::max(static_cast<double>(compared.chain) - kChain, 0.0)));
  return compared.cancellation > std::max(kChain, kOfRootOfTerms * length) ? 0 : length;
}

// Where the error is much of the result, the inputs can move only a little. The kernel's own noise may then pass for
// the problem's response.
bool is_drowned(const TrialComparison& compared) {
  constexpr double kSmallMove = 32, kClearOfJitter = 3;
  return !compared.response.empty() && !compared.jitter.empty() && compared.moved_by <= kSmallMove &&
         std::ranges::max(compared.response) * compared.moved_by < kClearOfJitter * std::ranges::max(compared.jitter);
}

}  // namespace

Floor floor_of(const TrialComparison& compared) {
  const std::vector<double>& magnitudes = compared.magnitudes;
  const std::vector<double> response = steadied(compared.response, magnitudes);
  const std::vector<double> total = steadied(compared.total_response, magnitudes);
  const std::vector<double> jitter = steadied(compared.jitter, magnitudes);
  const double terms = length_allowed(compared, root_of_terms(response, total, compared.inputs));
  const double root_of_order = std::sqrt(std::max<double>(compared.order, 0));

  Floor found{.is_plain = true, .is_drowned = !is_half(compared.dtype) && is_drowned(compared)};
  std::vector<double> over_jitter;
  for (std::size_t i = 0; i < magnitudes.size(); ++i) {
    const bool in_norm = is_judged_in_norm(compared, magnitudes[i]);
    const auto of = [&](const std::vector<double>& figures) {
      return in_norm ? std::ranges::max(figures) : figures[i];
    };
    const double largest = std::max({magnitudes[i], compared.scale, compared.operand_scale});
    const double roundoff = roundoff_at(in_norm ? largest : magnitudes[i], compared.dtype);
    const double problem = of(response) + roundoff;
    const double plain =
        std::max(kChain, kInNorm * root_of_order) * roundoff + (kChain + 2 * root_of_order) * of(response);
    const double floor = plain + kOfTotalResponse * of(total) + kOfRootOfTerms * terms * roundoff;
    const double error = std::abs(compared.actual[i] - compared.expected[i]);
    found.is_plain &= error <= (is_half(compared.dtype) ? kPlainInHalfTypes * roundoff : plain);
    found.envelope = std::max(found.envelope, floor);
    over_jitter.push_back(error / std::max(jitter[i], roundoff_at(magnitudes[i], compared.dtype)));
    if (error / floor < found.excess) continue;
    found.excess = error / floor;
    found.error = error;
    found.floor = floor;
    found.digits = std::log10(error / problem);
  }
  // The floor of a half type is wide enough to hide a cancellation.
  const double by_cancelling = compared.cancellation * roundoff_at(compared.scale, compared.dtype);
  found.may_cancel =
      !found.is_plain && compared.cancellation > kChain && (is_half(compared.dtype) || by_cancelling > found.envelope);
  found.mostly_jitters = median_of(over_jitter) <= kWorstOverJitter;
  found.jitters = median_of(over_jitter) <= kTypicalOverJitter && std::ranges::max(over_jitter) <= kWorstOverJitter;
  return found;
}

}  // namespace opflake::rerun
