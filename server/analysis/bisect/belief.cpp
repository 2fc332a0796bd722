#include "server/analysis/bisect/belief.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <span>

namespace opflake::bisect {
namespace {

using Forecast = Belief::Forecast;

// The priors. Most breaks fail every time, and most tests never failed before they broke. The rest is kept likely
// enough that one stray failure, or a test that was always flaky, does not get a commit blamed.
constexpr std::array kFlakeRates{0.92, 0.82, 0.72, 0.62, 0.52, 0.43, 0.35, 0.28, 0.21, 0.15, 0.1, 0.06, 0.02};
constexpr double kFailsAlways = 0.25;
constexpr std::array kEarlierShares{0.04, 0.12, 0.35};  // of the rate after the break
constexpr double kFailedEarlier = 0.2;
constexpr double kNothingChanged = 0.03;
constexpr double kNever = 1e-9;  // keeps logarithms finite

/// One rate of hits.
struct Rate {
  explicit Rate(double rate) {
    rate = std::clamp(rate, kNever, 1 - kNever);
    log_hit = std::log(rate);
    log_miss = std::log1p(-rate);
    for (int i = 0; i < Belief::kLengths; ++i) {
      forecast.hit[i] = -std::expm1((1 << i) * log_miss);
      forecast.runs[i] = forecast.hit[i] / rate;
    }
  }
  double log_likelihood(const HitCounts& seen) const { return seen.hits * log_hit + seen.misses * log_miss; }

  double log_hit, log_miss;
  Forecast forecast;
};

struct RatePair {
  Rate before, after;
  double log_prior;
};

std::vector<RatePair> rate_pairs(bool changed) {
  std::vector<RatePair> pairs;
  const auto add = [&](double rate, double prior) {
    if (!changed) return pairs.push_back({Rate(rate), Rate(rate), std::log(prior)});
    pairs.push_back({Rate(0), Rate(rate), std::log(prior * (1 - kFailedEarlier))});
    for (const double share : kEarlierShares)
      pairs.push_back({Rate(share * rate), Rate(rate), std::log(prior * kFailedEarlier / kEarlierShares.size())});
  };
  add(1, kFailsAlways);
  for (const double rate : kFlakeRates) add(rate, (1 - kFailsAlways) / kFlakeRates.size());
  return pairs;
}

double entropy_of(double chance) {
  return chance <= 0 || chance >= 1 ? 0 : -chance * std::log(chance) - (1 - chance) * std::log1p(-chance);
}

/// How well a split of the runs fits, over all rates, and what it then predicts.
struct Fit {
  double log_likelihood = 0;
  Forecast before, after;
};

Fit fit_of(std::span<const RatePair> pairs, const HitCounts& before, const HitCounts& after) {
  std::vector<double> weights;
  weights.reserve(pairs.size());
  for (const RatePair& pair : pairs)
    weights.push_back(pair.log_prior + pair.before.log_likelihood(before) + pair.after.log_likelihood(after));
  const double greatest = std::ranges::max(weights);
  double total = 0;
  for (double& weight : weights) total += weight = std::exp(weight - greatest);
  Fit fit{greatest + std::log(total)};
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (weights[i] < kNever) continue;
    fit.before.add(pairs[i].before.forecast, weights[i] / total);
    fit.after.add(pairs[i].after.forecast, weights[i] / total);
  }
  std::ranges::transform(fit.before.hit, fit.before.entropy.begin(), entropy_of);
  std::ranges::transform(fit.after.hit, fit.after.entropy.begin(), entropy_of);
  return fit;
}

}  // namespace

void Forecast::add(const Forecast& other, double weight) {
  for (int i = 0; i < kLengths; ++i) {
    hit[i] += weight * other.hit[i];
    entropy[i] += weight * other.entropy[i];
    runs[i] += weight * other.runs[i];
  }
}

Belief::Belief(const CommitGraph& graph, const std::vector<double>& prior, const std::vector<HitCounts>& seen)
    : graph_(graph), commits_(graph.size()) {
  static const std::vector<RatePair> changed = rate_pairs(true), unchanged = rate_pairs(false);
  HitCounts all;
  for (const HitCounts& at_commit : seen) all += at_commit;
  const std::vector<HitCounts> after = graph.sums_over_descendants(seen);

  // Commits between the same tested ones fit alike.
  std::map<HitCounts, Fit> fits;
  const Fit no_change = fit_of(unchanged, all, {});
  double greatest = no_change.log_likelihood;
  for (int commit = 0; commit < graph.size(); ++commit) {
    const HitCounts& since = after[commit];
    if (prior[commit] == 0 || fits.contains(since)) continue;
    fits[since] = fit_of(changed, {all.hits - since.hits, all.misses - since.misses}, since);
    greatest = std::max(greatest, fits[since].log_likelihood);
  }

  const auto weighed = [&](const Fit& fit, double weight) {
    return Hypothesis{weight * std::exp(fit.log_likelihood - greatest), fit.before, fit.after};
  };
  no_change_ = weighed(no_change, kNothingChanged * std::reduce(prior.begin(), prior.end()));
  double total = no_change_.chance;
  for (int commit = 0; commit < graph.size(); ++commit) {
    if (prior[commit] > 0) commits_[commit] = weighed(fits[after[commit]], prior[commit] * (1 - kNothingChanged));
    total += commits_[commit].chance;
  }
  no_change_.chance /= total;
  for (Hypothesis& hypothesis : commits_) hypothesis.chance /= total;
}

// What a visit tells is the mutual information between its outcome and the first bad commit.
std::optional<RunsAtCommit> Belief::best_visit(const std::vector<double>& testable, double overhead) const {
  Forecast without_fault;
  without_fault.add(no_change_.before, no_change_.chance);
  std::vector<Forecast> changes(commits_.size());
  for (std::size_t commit = 0; commit < commits_.size(); ++commit) {
    const auto& [chance, before, after] = commits_[commit];
    without_fault.add(before, chance);
    changes[commit].add(after, chance);
    changes[commit].add(before, -chance);
  }
  std::vector<Forecast> forecasts = graph_.sums_over_ancestors(changes);

  std::optional<RunsAtCommit> best;
  double most = kNever;
  for (int commit = 0; commit < graph_.size(); ++commit) {
    if (testable[commit] == 0) continue;
    Forecast& forecast = forecasts[commit];
    forecast += without_fault;
    for (int i = 0; i < kLengths; ++i) {
      const double told = entropy_of(forecast.hit[i]) - forecast.entropy[i];
      const double worth = testable[commit] * told / (overhead + forecast.runs[i]);
      if (worth <= most) continue;
      most = worth;
      best = {commit, 1 << i};
    }
  }
  return best;
}

}  // namespace opflake::bisect
