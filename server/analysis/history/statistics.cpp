#include "server/analysis/history/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace opflake::analysis::history {
namespace {

double log_factorial(int n) {
  int sign = 0;
  return ::lgamma_r(n + 1.0, &sign);  // std::lgamma writes to a global
}

double log_choose(int n, int k) { return log_factorial(n) - log_factorial(k) - log_factorial(n - k); }

double median(std::span<double> figures) {
  std::ranges::sort(figures);
  return figures[figures.size() / 2];
}

}  // namespace

double best_fit(Tally tally) {
  if (tally.failures == 0 || tally.passes == 0) return 0;
  const double rate = 1.0 * tally.failures / tally.total();
  return tally.failures * std::log(rate) + tally.passes * std::log(1 - rate);
}

double exact_test(std::span<const Contrast> strata) {
  // The distribution of how far the failures inside fall short of the most that the margins allow. Only shortfalls
  // up to the one seen count, so the stronger the effect, the less there is to add up.
  const auto most_inside = [](const Contrast& stratum) {
    return std::min(stratum.inside.total(), stratum.inside.failures + stratum.outside.failures);
  };
  int seen = 0;
  for (const Contrast& stratum : strata) seen += most_inside(stratum) - stratum.inside.failures;

  std::vector<double> chances{1};
  for (const Contrast& stratum : strata) {
    const Tally all = stratum.inside + stratum.outside;
    const int size = stratum.inside.total();
    const int most = most_inside(stratum);
    const int widest = std::min(seen, most - std::max(0, size - all.passes));
    const double draws = log_choose(all.total(), size);
    std::vector<double> next(std::min<std::size_t>(chances.size() + widest, seen + 1));
    for (int shortfall = 0; shortfall <= widest; ++shortfall) {
      const int failures = most - shortfall;
      const double chance =
          std::exp(log_choose(all.failures, failures) + log_choose(all.passes, size - failures) - draws);
      const std::size_t count = std::min(chances.size(), next.size() - shortfall);
      for (std::size_t i = 0; i < count; ++i) next[i + shortfall] += chances[i] * chance;
    }
    chances = std::move(next);
  }
  return std::min(1.0, std::reduce(chances.begin(), chances.end()));
}

FailureRate failure_rate(Tally tally) {
  if (tally.total() == 0) return {};
  constexpr double kZ = 1.959964;
  const double n = tally.total();
  const double centre = (tally.failures + kZ * kZ / 2) / (n + kZ * kZ);
  const double reach = kZ * std::sqrt(tally.failures * (tally.passes / n) + kZ * kZ / 4) / (n + kZ * kZ);
  return {tally.failures, tally.total(), tally.failures ? centre - reach : 0, tally.passes ? centre + reach : 1};
}

std::optional<Trend> find_trend(std::vector<double> figures) {
  constexpr double kLeastT = 4;
  constexpr double kLeastFactor = 1.5;
  const double n = figures.size();
  if (n < 6) return std::nullopt;

  // The correlation of the figure's logarithm with time, which is centred on zero.
  double sum = 0;
  double squares = 0;
  double products = 0;
  for (std::size_t i = 0; i < figures.size(); ++i) {
    const double logarithm = std::log(figures[i]);
    sum += logarithm;
    squares += logarithm * logarithm;
    products += logarithm * (i - (n - 1) / 2);
  }
  const double explained = products * products / (n * (n * n - 1) / 12);
  const double residual = squares - sum * sum / n - explained;
  if (explained * (n - 2) <= kLeastT * kLeastT * residual) return std::nullopt;

  const std::size_t third = figures.size() / 3;
  const Trend trend{median(std::span(figures).first(third)), median(std::span(figures).last(third))};
  if (std::max(trend.later / trend.earlier, trend.earlier / trend.later) < kLeastFactor) return std::nullopt;
  return trend;
}

}  // namespace opflake::analysis::history
