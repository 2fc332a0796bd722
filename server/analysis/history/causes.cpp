#include "server/analysis/history/causes.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

namespace opflake::analysis::history {
namespace {

// First attempts by setup, under conditions that all of its setups shared.
using Stratum = std::vector<std::pair<int, Tally>>;

// The main line and the other branches are apart in each period: they often run on different machines, and branches
// break more often. A branch that fails more than once may be broken in itself, and stands alone.
std::vector<Stratum> stratify(const Timeline& timeline, const SetupOutcomes& outcomes, const Line& main,
                              const Periods& periods) {
  std::map<std::string_view, int> branch_failures;
  for (const SetupOutcome& outcome : outcomes) {
    if (outcome.failed_first && !main[outcome.commit]) ++branch_failures[timeline.commits[outcome.commit].branch];
  }
  std::size_t count = 2 * std::max<std::size_t>(periods.size(), 1);
  std::map<std::string_view, std::size_t> alone;
  for (const auto& [branch, failures] : branch_failures) {
    if (failures > 1) alone[branch] = count++;
  }

  std::vector<Stratum> strata(count);
  std::vector<std::pair<std::size_t, std::size_t>> slots(timeline.setups.size(), {count, 0});  // the last one used
  std::size_t period = 0;
  for (const SetupOutcome& outcome : outcomes) {
    while (period + 1 < periods.size() && periods[period].end <= outcome.commit) ++period;
    std::size_t index = 2 * period;
    if (!main[outcome.commit]) {
      const auto own = alone.find(timeline.commits[outcome.commit].branch);
      index = own == alone.end() ? index + 1 : own->second;
    }
    Stratum& stratum = strata[index];
    auto& [last_index, slot] = slots[outcome.setup];
    if (std::exchange(last_index, index) != index) {
      slot = std::ranges::find(stratum, outcome.setup, &Stratum::value_type::first) - stratum.begin();
      if (slot == stratum.size()) stratum.emplace_back(outcome.setup, Tally{});
    }
    ++(outcome.failed_first ? stratum[slot].second.failures : stratum[slot].second.passes);
  }
  std::erase_if(strata, [](const Stratum& stratum) {
    return std::ranges::all_of(stratum, [](const auto& entry) { return entry.second.failures == 0; });
  });
  return strata;
}

Contrast contrast_in(const Stratum& stratum, const Sides& sides) {
  Contrast contrast;
  for (const auto& [setup, tally] : stratum) {
    if (sides[setup] == Side::inside) contrast.inside += tally;
    if (sides[setup] == Side::outside) contrast.outside += tally;
  }
  return contrast;
}

// How much better two rates fit than one, in log-likelihood. It counts against the group where the group fails less.
double separation(const std::vector<Stratum>& strata, const Sides& sides) {
  double sum = 0;
  for (const Stratum& stratum : strata) {
    const auto [inside, outside] = contrast_in(stratum, sides);
    if (inside.total() == 0 || outside.total() == 0) continue;
    const double gain = best_fit(inside) + best_fit(outside) - best_fit(inside + outside);
    sum += inside.fails_more_than(outside) ? gain : -gain;
  }
  return sum;
}

// Whether, from the first failure to the last, the sides alone decide the outcome, and took turns often enough to rule
// out the commits as the cause. Three commits that ran on both sides are enough.
bool never_contradicted(const SetupOutcomes& outcomes, const Sides& sides) {
  const int first = std::ranges::find_if(outcomes, &SetupOutcome::failed)->commit;
  const int last = std::find_if(outcomes.rbegin(), outcomes.rend(), std::mem_fn(&SetupOutcome::failed))->commit;
  std::map<int, std::set<Side>> seen;
  for (const SetupOutcome& outcome : outcomes) {
    const Side side = sides[outcome.setup];
    if (outcome.commit < first || side == Side::neither) continue;
    if (outcome.commit > last && side == Side::inside) break;
    if (side == Side::inside ? outcome.attempts.passes > 0 : outcome.failed()) return false;
    if (seen.size() < 1000) seen[outcome.commit].insert(side);
  }
  int turns = 0;
  const std::set<Side>* previous = nullptr;
  for (const auto& [commit, here] : seen) {
    turns += here.size() == 2 ? 2 : previous && previous->size() == 1 && *previous != here;
    previous = &here;
  }
  return turns >= 5;
}

std::string value_of(const Setup& setup, SetupFactor factor) {
  const Machine& machine = setup.machine;
  switch (factor) {
    case SetupFactor::isa:
      return machine.isa ? std::string(name_of(*machine.isa)) : "";
    case SetupFactor::vendor:
      return machine.vendor;
    case SetupFactor::onednn:
      return machine.onednn ? std::to_string(static_cast<int>(*machine.onednn)) : "";
    case SetupFactor::cpu:
      return machine.cpu;
    case SetupFactor::job:
      return setup.job;
  }
  return "";
}

std::vector<SetupFactor> confounded_factors(const Timeline& timeline, const Cause& cause) {
  const SetupGroup& group = cause.group;
  const std::array described{group.levels || group.family, !group.vendor.empty(), group.onednn.has_value(),
                             !group.cpu.empty(), !group.job.empty()};
  std::vector<SetupFactor> factors;
  for (SetupFactor factor : all_of<SetupFactor>()) {
    if (described[static_cast<std::size_t>(factor)]) continue;
    std::map<Side, std::set<std::string>> values;
    for (std::size_t i = 0; i < cause.sides.size(); ++i) {
      std::string value = value_of(timeline.setups[i], factor);
      if (!value.empty()) values[cause.sides[i]].insert(std::move(value));
    }
    const auto& inside = values[Side::inside];
    const auto& outside = values[Side::outside];
    const bool shared = std::ranges::any_of(inside, [&](const std::string& value) { return outside.contains(value); });
    if (!inside.empty() && !outside.empty() && !shared) factors.push_back(factor);
  }
  return factors;
}

}  // namespace

std::optional<Cause> find_cause(const Timeline& timeline, const SetupOutcomes& outcomes, const Line& main,
                                const Periods& periods, bool harmful) {
  constexpr double kLeadChance = 0.002;
  // A clean split is trusted sooner than the exact test allows, as long as few would appear even if every test in the
  // project were as flaky as suits that split best.
  constexpr double kCleanSplitsByChance = 20;

  if (std::ranges::count_if(outcomes, &SetupOutcome::failed_first) < 3) return std::nullopt;
  std::vector<Tally> by_setup(timeline.setups.size());
  for (const SetupOutcome& outcome : outcomes) by_setup[outcome.setup] += {outcome.failed_first, !outcome.failed_first};
  const std::vector<Stratum> strata = stratify(timeline, outcomes, main, periods);
  const std::vector<CandidateGroup> candidates = candidates_among(timeline, by_setup);

  Cause cause;
  double best = 0;
  Sides sides(by_setup.size());
  for (const CandidateGroup& candidate : candidates) {
    for (std::size_t i = 0; i < sides.size(); ++i) {
      sides[i] = by_setup[i].total() > 0 ? side_of(timeline.setups[i], candidate.group) : Side::neither;
    }
    const double score = separation(strata, sides) - candidate.handicap;
    if (score <= best) continue;
    best = score;
    cause = {.group = candidate.group, .sides = sides};
  }
  if (cause.sides.empty()) return std::nullopt;

  cause.uncontradicted = never_contradicted(outcomes, cause.sides);
  if (!cause.uncontradicted && best < 3) return std::nullopt;  // far short of a lead: spare the exact test
  for (std::size_t i = 0; i < sides.size(); ++i) {
    if (cause.sides[i] == Side::inside) cause.first_attempts.inside += by_setup[i];
    if (cause.sides[i] == Side::outside) cause.first_attempts.outside += by_setup[i];
  }
  std::vector<Contrast> contrasts;
  contrasts.reserve(strata.size());
  for (const Stratum& stratum : strata) contrasts.push_back(contrast_in(stratum, cause.sides));
  cause.chance = exact_test(contrasts);

  const double chance_of_any = cause.chance * candidates.size();
  const double by_flaking = std::exp(best_fit(cause.first_attempts.inside + cause.first_attempts.outside));
  cause.proven = chance_of_any * timeline.tests <= kFalseAlarms ||
                 (cause.uncontradicted && (harmful || by_flaking * timeline.tests <= kCleanSplitsByChance));
  if (!cause.proven && !cause.uncontradicted && chance_of_any > kLeadChance) return std::nullopt;
  cause.confounded = confounded_factors(timeline, cause);
  return cause;
}

}  // namespace opflake::analysis::history
