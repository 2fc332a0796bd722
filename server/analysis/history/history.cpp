#include "server/analysis/history/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "server/analysis/history/onset.hpp"
#include "server/analysis/history/wording.hpp"
#include "server/analysis/verdict/decide.hpp"
#include "server/analysis/verdict/out_of_reach.hpp"

namespace opflake::analysis {
namespace history {
namespace {

constexpr std::string_view kRerun = "Run the test's own command under opflake rerun.";

bool compared_and_failed(const Observation& seen) { return !seen.passed && seen.class_ != Class::infrastructure; }

// What some setups were doing at one commit.
struct StateAtCommit {
  std::optional<Period> broken;      // the period, if it is one of failure throughout
  std::optional<RateChange> change;  // that began the period

  bool broke() const { return broken && change; }
};

class HistoryJudge {
 public:
  HistoryJudge(const Timeline& timeline, std::span<const Observation> observations,
               std::span<const Bisected> bisections)
      : timeline_(timeline),
        observations_(observations),
        bisections_(bisections),
        outcomes_(outcomes_of(timeline, observations)),
        folded_(fold_setups(timeline, outcomes_)),
        main_(main_line(timeline)),
        on_main_(on_line(outcomes_, main_)),
        periods_(find_periods(on_main_)) {
    for (const Observation& seen : observations) {
      if (compared_and_failed(seen)) severity_ = std::max(severity_, seen.severity);
    }
    const bool harmful = severity_ >= Severity::crash;
    cause_ = find_cause(timeline, outcomes_, main_, periods_, harmful);
  }

  HistoryVerdict at(FailurePlace place) const {
    HistoryVerdict result{.verdict = {.severity = severity_, .basis = Basis::history},
                          .rate = failure_rate(all_attempts(outcomes_)),
                          .trend = trend_on(place.setup)};
    place.setup = folded_[place.setup];
    if (cause_ && cause_->proven) {
      judge_with_cause(result, place);
    } else {
      judge_without_cause(result, place);
    }
    // A first failure is no change yet, but a bisection can show one.
    const auto first_failure = std::ranges::find_if(on_main_, &SetupOutcome::failed);
    if (result.suspects.empty() && first_failure != on_main_.end() && first_failure->commit == place.commit)
      record_onset(result, place.commit, {place.commit});
    std::vector<std::string>& evidence = result.verdict.evidence;
    if (cause_) add_facts(evidence, timeline_, *cause_);
    const auto flip = std::find_if(outcomes_.rbegin(), outcomes_.rend(), std::mem_fn(&SetupOutcome::flipped));
    if (flip != outcomes_.rend()) {
      evidence.push_back(flip_fact(timeline_, *flip, std::ranges::count_if(outcomes_, &SetupOutcome::flipped)));
    }
    evidence.push_back(rate_fact(result.rate));
    if (result.trend) evidence.push_back(trend_fact(*result.trend));
    if (result.verdict.class_ == Class::nondeterministic) result.verdict.source = "unknown";
    const std::optional<Isa> level = timeline_.setups[place.setup].machine.isa;
    const bool out_of_reach = level && !is_of_worker_family(level);
    if (result.verdict.class_ != Class::defect)
      result.verdict.next_step = out_of_reach ? next_step_at(*level) : std::string(kRerun);
    if (std::ranges::none_of(outcomes_, [&](const SetupOutcome& outcome) { return failed_within_reach(outcome); }))
      result.to_bisect.reset();
    return result;
  }

  // A stray failure, on a branch or on other setups, must not hide what is wrong on the main line.
  HistoryVerdict overall(FailurePlace latest) const {
    const auto last_failure = [&](auto counts) {
      const auto found = std::find_if(on_main_.rbegin(), on_main_.rend(),
                                      [&](const SetupOutcome& outcome) { return outcome.failed() && counts(outcome); });
      return found == on_main_.rend() ? latest : FailurePlace{found->commit, found->setup};
    };
    if (cause_ && cause_->proven) {
      return at(
          last_failure([&](const SetupOutcome& outcome) { return cause_->sides[outcome.setup] == Side::inside; }));
    }
    const FailurePlace on_main = last_failure([](const SetupOutcome&) { return true; });
    HistoryVerdict verdict = at(on_main);
    if (verdict.verdict.class_ != Class::inconclusive) return verdict;
    const auto broken = std::find_if(periods_.rbegin(), periods_.rend(), std::mem_fn(&Period::broken));
    const FailurePlace other = broken == periods_.rend() ? latest : last_failure([&](const SetupOutcome& outcome) {
      return broken->holds(outcome.commit);
    });
    return other.commit == on_main.commit ? verdict : at(other);
  }

 private:
  bool failed_within_reach(const SetupOutcome& outcome) const {
    return outcome.failed() && is_of_worker_family(timeline_.setups[outcome.setup].machine.isa);
  }

  StateAtCommit state_on(const SetupOutcomes& outcomes, const Periods& periods, const Line& line, int commit) const {
    StateAtCommit state{.change = find_change(outcomes, periods, line, commit, timeline_.tests)};
    for (const Period& period : periods) {
      if (period.broken && period.holds(commit)) state.broken = period;
    }
    return state;
  }

  // A branch is blamed only for what the main line did not have at the time.
  StateAtCommit state_at(int commit, const Sides* sides = nullptr, Side side = Side::inside) const {
    const auto along = [&](const Line& line) {
      const SetupOutcomes outcomes = on_line(sides ? on_side(outcomes_, *sides, side) : outcomes_, line);
      return state_on(outcomes, find_periods(outcomes), line, commit);
    };
    StateAtCommit state = sides ? along(main_) : state_on(on_main_, periods_, main_, commit);
    if (main_[commit] || state.broken) return state;
    StateAtCommit own = along(branch_line(timeline_, main_, commit));
    return own.broken ? own : state;
  }

  void record(HistoryVerdict& result, const StateAtCommit& state) const {
    result.fixed = state.broken && state.broken->end != Period::kOpen;
    if (!state.change) return;
    // Whatever the size of the error, something changed, and history cannot say that the change was harmless.
    result.verdict.severity = std::max(result.verdict.severity, Severity::unknown);
    result.first_bad_commit = timeline_.commits[state.change->likeliest].sha;
    for (int commit : state.change->suspects) {
      if (!timeline_.commits[commit].sha.empty()) result.suspects.push_back(timeline_.commits[commit].sha);
    }
    RateChange change = *state.change;
    if (!bisected_culprit(change).empty()) change.suspects.clear();
    add_facts(result.verdict.evidence, timeline_, change);
    // Where it fails every time, a pass is proof enough of a good commit.
    const int likeliest = change.likeliest;
    record_onset(result, likeliest, state.broken ? std::vector{likeliest} : state.change->suspects);
  }

  void record_onset(HistoryVerdict& result, int likeliest, const std::vector<int>& suspects) const {
    if (!result.fixed) result.to_bisect = onset_around(suspects, on_main_, main_);
    if (const Bisected* bisected = bisection_around(likeliest, bisections_, main_)) add_bisection(result, *bisected);
  }

  std::string bisected_culprit(const RateChange& change) const {
    const Bisected* bisected = bisection_around(change.likeliest, bisections_, main_);
    return bisected ? bisected->first_bad_commit : "";
  }

  std::string first_bad_name(const RateChange& change) const {
    const std::string culprit = bisected_culprit(change);
    return culprit.empty() ? commit_name(timeline_, change.likeliest) : commit_name(culprit);
  }

  std::string since(const StateAtCommit& state) const {
    if (!state.change) return "";
    const bool unsure = state.change->suspects.size() > 1 && bisected_culprit(*state.change).empty();
    return fmt::format(" since {}{}", unsure ? "about " : "", first_bad_name(*state.change));
  }

  void call_defect(HistoryVerdict& result, const StateAtCommit& state, const std::string& place = "") const {
    record(result, state);
    result.verdict.class_ = Class::defect;
    result.verdict.summary =
        fmt::format("It broke at {}{}{}, and {}.", first_bad_name(*state.change), place.empty() ? "" : " ", place,
                    result.fixed ? "was later fixed" : "has stayed broken");
  }

  void judge_with_cause(HistoryVerdict& result, FailurePlace place) const {
    const Cause& cause = *cause_;
    const StateAtCommit elsewhere = state_at(place.commit, &cause.sides, Side::outside);
    if (elsewhere.broke()) return call_defect(result, elsewhere);
    if (cause.sides[place.setup] == Side::outside) {
      return judge_chance(result, {}, on_side(outcomes_, cause.sides, Side::outside));
    }

    const StateAtCommit state = state_at(place.commit, &cause.sides);
    const SetupOutcomes inside = on_side(outcomes_, cause.sides, Side::inside);
    Claims claims;
    const auto claim = [&](Shows shows) { claims.push_back({shows, Basis::history}); };
    if (cause.follows_cpu()) claim(Shows::follows_isa);
    if (cause.group.onednn) claim(Shows::follows_backend);
    if (claims.empty()) {
      if (state.broke()) return call_defect(result, state, where(cause.group));
      judge_chance(result, state, inside);
      result.verdict.summary = fmt::format("It fails {}{}, which neither the ISA level nor oneDNN accounts for.",
                                           where(cause.group), since(state));
      return;
    }
    if (std::ranges::count(cause.confounded, SetupFactor::onednn)) claim(Shows::follows_backend);
    if (state.broke()) claim(Shows::regression);
    if (!state.broken && std::ranges::any_of(inside, &SetupOutcome::flipped)) claim(Shows::varies);
    const Verdict decided = decide(claims);
    result.verdict.class_ = decided.class_;
    result.verdict.also = decided.also;
    record(result, state);
    result.verdict.summary = fmt::format("In CI it {} {}{}{}, and {} elsewhere.", result.fixed ? "failed" : "fails",
                                         state.broken ? "" : "at times ", where(cause.group), since(state),
                                         cause.first_attempts.outside.failures > 0 ? "far less often" : "never");
  }

  // Among several setups, one of a flaky test's will now and then have a run of bad luck.
  bool beyond_flaking(Tally streak) const {
    const Tally rest = all_attempts(on_main_) - streak;
    const double rate = (rest.failures + 0.5) / (rest.total() + 1);
    return std::pow(rate, streak.failures) * timeline_.setups.size() <= 0.002;
  }

  void judge_without_cause(HistoryVerdict& result, FailurePlace place) const {
    const StateAtCommit state = state_at(place.commit);
    if (state.broke()) return call_defect(result, state);
    // It may be broken on some setups that have nothing in common, or nothing that is proven yet.
    const Sides failing = failing_lately(on_main_, place.commit, timeline_.setups.size());
    if (!state.broken && std::ranges::count(failing, Side::inside)) {
      const StateAtCommit there = state_at(place.commit, &failing);
      if (there.broke() && !there.change->new_setups && beyond_flaking(there.broken->attempts))
        return call_defect(result, there, where(timeline_, failing));
      if (there.broken && there.broken->attempts.passes == 0 &&
          !std::ranges::any_of(outcomes_, &SetupOutcome::flipped)) {
        result.verdict.summary =
            fmt::format("It fails every time {}; CI's runs do not show why.", where(timeline_, failing));
        return;
      }
    }
    judge_chance(result, state, outcomes_);
  }

  void judge_chance(HistoryVerdict& result, const StateAtCommit& state, const SetupOutcomes& outcomes) const {
    const auto comes_and_goes = [&] {
      if (&outcomes == &outcomes_) return !cause_ && scattered(on_main_, periods_, timeline_.setups.size());
      const SetupOutcomes on_main = on_line(outcomes, main_);
      return scattered(on_main, find_periods(on_main), timeline_.setups.size());
    };
    record(result, state);
    Verdict& verdict = result.verdict;
    if (state.broken && state.broken->attempts.passes == 0) {
      verdict.summary = fmt::format("It failed every time{}; CI's runs do not show when that began.",
                                    result.fixed ? " until " + commit_name(timeline_, state.broken->end) : "");
    } else if (std::ranges::any_of(outcomes, &SetupOutcome::flipped)) {
      verdict.class_ = Class::nondeterministic;
      verdict.summary = fmt::format("It both fails and passes on one commit and setup{}.", since(state));
    } else if (comes_and_goes()) {
      verdict.class_ = Class::nondeterministic;
      verdict.summary = fmt::format("Its failures come and go{}, and follow no kind of machine.", since(state));
    } else {
      verdict.summary = "CI's runs so far show no cause.";
    }
  }

  std::optional<Trend> trend_on(int setup) const {
    std::vector<double> figures;
    int last_commit = -1;
    for (const Observation& seen : observations_) {
      if (!seen.over_bound || seen.setup != setup || !main_[seen.commit] || seen.commit == last_commit) continue;
      if (*seen.over_bound <= 0 || !std::isfinite(*seen.over_bound)) continue;
      figures.push_back(*seen.over_bound);
      last_commit = seen.commit;
    }
    return find_trend(std::move(figures));
  }

  const Timeline& timeline_;
  std::span<const Observation> observations_;
  std::span<const Bisected> bisections_;
  SetupOutcomes outcomes_;
  std::vector<int> folded_;
  Line main_;
  SetupOutcomes on_main_;
  Periods periods_;  // of the main line, all setups together
  Severity severity_ = Severity::rounding;
  std::optional<Cause> cause_;
};

HistoryVerdict judge_infrastructure(std::span<const Observation> observations) {
  Tally attempts;
  for (const Observation& seen : observations) attempts += {!seen.passed, seen.passed};
  if (attempts.failures == 0) return {.rate = failure_rate(attempts)};
  const FailureRate rate = failure_rate(attempts);
  return {.verdict = {.class_ = Class::infrastructure,
                      .basis = Basis::history,
                      .summary = "Each time that it failed, it was stopped before it compared anything.",
                      .evidence = {rate_fact(rate)}},
          .rate = rate};
}

}  // namespace
}  // namespace history

HistoryVerdict judge_history(const Timeline& timeline, std::span<const Observation> observations,
                             std::optional<FailurePlace> place, std::span<const Bisected> bisections) {
  const auto latest = std::find_if(observations.rbegin(), observations.rend(), history::compared_and_failed);
  if (latest == observations.rend()) return history::judge_infrastructure(observations);
  const history::HistoryJudge judge(timeline, observations, bisections);
  return place ? judge.at(*place) : judge.overall({latest->commit, latest->setup});
}

std::function<HistoryVerdict(FailurePlace)> judge_of_places(const Timeline& timeline,
                                                            std::span<const Observation> observations,
                                                            std::span<const Bisected> bisections) {
  if (std::ranges::none_of(observations, history::compared_and_failed)) {
    return [verdict = history::judge_infrastructure(observations)](FailurePlace) { return verdict; };
  }
  return [judge = history::HistoryJudge(timeline, observations, bisections)](FailurePlace place) {
    return judge.at(place);
  };
}

}  // namespace opflake::analysis
