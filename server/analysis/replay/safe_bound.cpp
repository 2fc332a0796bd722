#include "server/analysis/replay/safe_bound.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "server/analysis/log/advice.hpp"

namespace opflake::analysis {
namespace {

constexpr double kWantedRate = 1e-6;  // well inside one in 10,000, since the tail is an estimate
constexpr double kLeastMargin = 1.5;  // over the greatest error seen
constexpr double kMostMargin = 3.5;
constexpr double kUnfittedMargin = 2.5;
constexpr int kTrialsToFit = 16;
constexpr double kWorthAnRtol = 1.5;  // how much tighter a bound with a relative part must be

// A trial's error is the greatest over its elements, so its tail is close to Gumbel's.
struct Tail {
  double mode;
  double width;

  explicit Tail(const Spread& spread) {
    const double mean = spread.sum / spread.trials;
    width = std::sqrt(6 * std::max(0.0, spread.sum_of_squares / spread.trials - mean * mean)) / std::numbers::pi;
    mode = mean - std::numbers::egamma * width;
  }
  double exceeded_at(double rate) const { return mode - width * std::log(rate); }
  double rate_above(double factor) const { return width > 0 ? std::min(1.0, std::exp((mode - factor) / width)) : 0; }
};

// All that was measured against one form of bound.
struct CandidateBound {
  std::vector<Spread> spreads;
  bool fitted = false;

  double factor() const {
    const double greatest = std::ranges::max(spreads, {}, &Spread::greatest).greatest;
    if (!fitted) return kUnfittedMargin * greatest;
    double wanted = kLeastMargin * greatest;
    for (const Spread& spread : spreads) wanted = std::max(wanted, Tail(spread).exceeded_at(kWantedRate));
    return std::min(wanted, kMostMargin * greatest);
  }
  double rate_above(double factor) const {
    double rate = 0;
    for (const Spread& spread : spreads) rate = std::max(rate, Tail(spread).rate_above(factor));
    return rate;
  }
  double looseness() const {
    return factor() * spreads[0].typical_bound * (spreads[0].form.rtol > 0 ? kWorthAnRtol : 1);
  }
};

}  // namespace

std::optional<Advice> safe_bound(const Replay& replay) {
  std::vector<CandidateBound> candidates;
  const auto add = [&](const std::vector<Spread>& spreads, bool varied) {
    candidates.resize(std::max(candidates.size(), spreads.size()));
    for (std::size_t form = 0; form < spreads.size(); ++form) {
      candidates[form].spreads.push_back(spreads[form]);
      candidates[form].fitted |= varied && spreads[form].trials >= kTrialsToFit;
    }
  };
  for (const ReplayCell& cell : replay.cells) add(cell.spreads, replay.generated_inputs || cell.bits_vary);
  if (candidates.empty()) return std::nullopt;
  add(replay.actual_spreads, false);

  const CandidateBound best = std::ranges::min(candidates, {}, &CandidateBound::looseness);
  const double factor = best.factor();
  if (!std::isfinite(factor)) return std::nullopt;
  const Tolerance& form = best.spreads[0].form;
  Advice advice = advise_bound(framework_named(replay.framework), factor * form.atol, factor * form.rtol);
  if (best.fitted) advice.failure_rate = best.rate_above(factor);
  return advice;
}

}  // namespace opflake::analysis
