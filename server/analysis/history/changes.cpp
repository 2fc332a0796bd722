#include "server/analysis/history/changes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

namespace opflake::analysis::history {
namespace {

// The failure rates that a period can have. Most tests always pass or always fail, and the prior says so.
constexpr std::array kRates{0.0002, 0.003, 0.01, 0.03, 0.07, 0.15, 0.28, 0.45, 0.65, 0.85, 0.95, 0.9998};
constexpr double kBrokenRate = 0.95;
using PerRate = std::array<double, kRates.size()>;

struct RateLogs {
  PerRate prior, fail, pass;

  double likelihood(std::size_t rate, Tally tally) const {
    return tally.failures * fail[rate] + tally.passes * pass[rate];
  }
};

const RateLogs& rate_logs() {
  static const RateLogs logs = [] {
    RateLogs made{};
    for (std::size_t i = 0; i < kRates.size(); ++i) {
      made.prior[i] = std::log(i == 0 || i + 1 == kRates.size() ? 0.3 : 0.04);
      made.fail[i] = std::log(kRates[i]);
      made.pass[i] = std::log(1 - kRates[i]);
    }
    return made;
  }();
  return logs;
}

// The log-likelihood of a period's outcomes, whatever its rate.
double marginal(Tally tally) {
  const RateLogs& logs = rate_logs();
  PerRate terms{};
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = logs.prior[i] + logs.likelihood(i, tally);
  const double most = std::ranges::max(terms);
  double sum = 0;
  for (double term : terms) sum += term > most - 20 ? std::exp(term - most) : 0;
  return most + std::log(sum);
}

// Commits that no boundary between periods would part: a run of them where all passed, or a single other one.
struct CommitSpan {
  int commit = 0;
  int commits = 0;
  int failed_outcomes = 0;
  Tally attempts;
};

std::vector<CommitSpan> steps_of(const SetupOutcomes& outcomes) {
  std::vector<CommitSpan> steps;
  for (auto next = outcomes.begin(); next != outcomes.end();) {
    CommitSpan step{.commit = next->commit, .commits = 1};
    for (; next != outcomes.end() && next->commit == step.commit; ++next) {
      step.attempts += next->attempts;
      step.failed_outcomes += next->failed();
    }
    if (step.failed_outcomes == 0 && !steps.empty() && steps.back().failed_outcomes == 0) {
      steps.back().attempts += step.attempts;
      ++steps.back().commits;
    } else {
      steps.push_back(step);
    }
  }
  return steps;
}

// The likeliest rate at each step (Viterbi), when a history is expected to hold less than one change.
std::vector<std::size_t> likeliest_rates(const std::vector<CommitSpan>& steps) {
  const RateLogs& logs = rate_logs();
  double commits = 0;
  for (const CommitSpan& step : steps) commits += step.commits;
  const double change_cost = std::log(commits) + 0.5;

  std::vector<std::array<std::uint8_t, kRates.size()>> came_from(steps.size());
  PerRate scores = logs.prior;
  std::size_t best = 0;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const double changed = scores[best] - change_cost;
    for (std::size_t rate = 0; rate < kRates.size(); ++rate) {
      const bool stays = scores[rate] >= changed + logs.prior[rate];
      came_from[at][rate] = stays ? rate : best;
      scores[rate] = (stays ? scores[rate] : changed + logs.prior[rate]) + logs.likelihood(rate, steps[at].attempts);
    }
    best = std::ranges::max_element(scores) - scores.begin();
  }
  std::vector<std::size_t> rates(steps.size());
  for (std::size_t at = steps.size(); at-- > 0; best = came_from[at][best]) rates[at] = best;
  return rates;
}

std::span<const SetupOutcome> during(const SetupOutcomes& outcomes, const Period& period) {
  return {std::ranges::lower_bound(outcomes, period.begin, {}, &SetupOutcome::commit),
          std::ranges::lower_bound(outcomes, period.end, {}, &SetupOutcome::commit)};
}

bool only_new_setups_fail(const SetupOutcomes& outcomes, const Period& after) {
  std::set<int> failing;
  for (const SetupOutcome& outcome : during(outcomes, after)) {
    if (outcome.failed()) failing.insert(outcome.setup);
  }
  return std::ranges::none_of(during(outcomes, {.end = after.begin}), [&](const SetupOutcome& outcome) {
    return outcome.attempts.passes > 0 && failing.contains(outcome.setup);
  });
}

// Weighs each commit of the line as the first bad one, those where the test did not run included.
void locate(RateChange& change, const SetupOutcomes& outcomes, const Line& line) {
  constexpr double kTail = 0.002;
  const std::span<const SetupOutcome> both = during(outcomes, {.begin = change.before.begin, .end = change.after.end});
  const Tally all = change.before.attempts + change.after.attempts;
  std::vector<int> commits;
  std::vector<double> weights;
  Tally earlier;
  auto next = both.begin();
  for (int commit = both.front().commit + 1; commit <= both.back().commit; ++commit) {
    for (; next->commit < commit; ++next) earlier += next->attempts;
    if (!line[commit] || !(all - earlier).fails_more_than(earlier)) continue;
    commits.push_back(commit);
    weights.push_back(marginal(earlier) + marginal(all - earlier));
  }
  // Of equals the last, which is the one seen to fail.
  const auto best = std::max_element(weights.rbegin(), weights.rend()).base() - 1 - weights.begin();
  change.likeliest = commits[best];

  const double most = weights[best];
  for (double& weight : weights) weight = std::exp(weight - most);
  const double tail = kTail * std::reduce(weights.begin(), weights.end());
  auto first = std::ptrdiff_t{0};
  auto last = std::ssize(weights) - 1;
  for (double cut = weights[first]; first < best && cut <= tail; cut += weights[first]) ++first;
  for (double cut = weights[last]; last > best && cut <= tail; cut += weights[last]) --last;
  change.suspects.assign(commits.begin() + first, commits.begin() + last + 1);
}

}  // namespace

Periods find_periods(const SetupOutcomes& outcomes) {
  const std::vector<CommitSpan> steps = steps_of(outcomes);
  if (steps.empty()) return {};
  const std::vector<std::size_t> rates = likeliest_rates(steps);
  const auto broken = [&](std::size_t at) { return kRates[rates[at]] >= kBrokenRate; };

  Periods periods;
  std::vector<std::size_t> blips;  // broken for one commit only
  for (std::size_t at = 0; at < steps.size();) {
    const std::size_t first = at;
    Period period{.begin = steps[first].commit};
    int failed_outcomes = 0;
    for (; at < steps.size() && (rates[at] == rates[first] || (broken(at) && broken(first))); ++at) {
      period.attempts += steps[at].attempts;
      failed_outcomes += steps[at].failed_outcomes;
    }
    const bool open = at == steps.size();
    period.end = open ? Period::kOpen : steps[at].commit;
    period.broken = broken(first) && failed_outcomes >= (open ? 2 : 3);
    if (period.broken && !open && at == first + 1) blips.push_back(periods.size());
    periods.push_back(period);
  }
  // Again and again, those are a flake that all setups share, such as one whose seed comes from the commit.
  if (blips.size() >= 3) {
    for (std::size_t blip : blips) periods[blip].broken = false;
  }
  return periods;
}

std::optional<RateChange> find_change(const SetupOutcomes& outcomes, const Periods& periods, const Line& line,
                                      int commit, std::int64_t tests) {
  const auto after = std::ranges::find_if(periods, [&](const Period& period) { return period.holds(commit); });
  if (after == periods.end() || after == periods.begin()) return std::nullopt;
  RateChange change{.before = *(after - 1), .after = *after};
  if (!change.after.attempts.fails_more_than(change.before.attempts)) return std::nullopt;
  if (!after->broken) {
    // A burst that has passed, or one commit's failures, is not yet a lasting change.
    const std::span<const SetupOutcome> since = during(outcomes, *after);
    if (after->end != Period::kOpen || since.front().commit == since.back().commit) return std::nullopt;
    const Contrast rise{change.after.attempts, change.before.attempts};
    if (exact_test({&rise, 1}) * line.size() * tests > kFalseAlarms) return std::nullopt;
  }
  change.new_setups = only_new_setups_fail(outcomes, *after);
  // A new setup explains a failure or two as well as a new commit does.
  if (change.new_setups && std::ssize(during(outcomes, *after)) < 3) return std::nullopt;
  locate(change, outcomes, line);
  return change;
}

bool scattered(const SetupOutcomes& outcomes, const Periods& periods, std::size_t setups) {
  // A failure that clears on its own setup is one sign, and two if the same commit passed elsewhere.
  std::vector<int> pending(setups);
  std::vector<int> relapses(setups);
  int signs = 0;
  int bursts = 0;
  bool failing = false;
  auto period = periods.begin();
  for (auto next = outcomes.begin(); next != outcomes.end();) {
    const int commit = next->commit;
    const auto end =
        std::find_if(next, outcomes.end(), [&](const SetupOutcome& other) { return other.commit != commit; });
    const std::span<const SetupOutcome> here(std::exchange(next, end), end);
    while (!period->holds(commit)) ++period;
    if (period->broken) continue;
    const Tally attempts = all_attempts(here);
    bursts += attempts.failures > 0 && !failing;
    failing = attempts.failures > 0;
    for (const SetupOutcome& outcome : here) {
      if (outcome.failed()) {
        relapses[outcome.setup] += pending[outcome.setup] == 0;
        pending[outcome.setup] = attempts.passes > 0 ? 2 : 1;
      } else {
        signs += std::exchange(pending[outcome.setup], 0);
      }
    }
  }
  return signs >= 3 && std::max(bursts, std::ranges::max(relapses)) >= 2;
}

Sides failing_lately(const SetupOutcomes& outcomes, int commit, std::size_t setups) {
  std::vector<int> streaks(setups);
  for (const SetupOutcome& outcome : during(outcomes, {.end = commit + 1})) {
    streaks[outcome.setup] = outcome.attempts.passes > 0 ? 0 : streaks[outcome.setup] + 1;
  }
  Sides sides(setups);
  std::ranges::transform(streaks, sides.begin(), [](int streak) { return streak >= 3 ? Side::inside : Side::outside; });
  return sides;
}

}  // namespace opflake::analysis::history
