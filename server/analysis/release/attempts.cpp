#include "server/analysis/release/attempts.hpp"

#include <algorithm>
#include <numeric>

#include "storage/model/words.hpp"

namespace opflake::analysis {
namespace {

using Legs = Attempts::Legs;

std::pair<Id, TestNumber> place_of(const FailureFacts* failure) { return {failure->run, failure->number}; }

bool is_later(const Legs& later, const Legs& earlier) {
  const Run& one = *std::ranges::min(later, {}, &Run::started);
  const Run& other = *std::ranges::min(earlier, {}, &Run::started);
  if (one.run == other.run) return one.attempt.value_or(1) > other.attempt.value_or(1);
  if (one.job.empty()) return false;  // nothing ties two runs of CI to one job
  // A start that was not stated is the time of the upload, which a slow job makes late.
  const bool timed = one.started != one.received && other.started != other.received;
  const auto number = whole_number(one.run);
  const auto other_number = whole_number(other.run);
  if (number && other_number && (!timed || one.started == other.started)) return number > other_number;
  return one.started > other.started;
}

// What may tell the legs of an attempt apart, coarsest first.
enum class Likeness { variant, level, machine };

bool is_alike(const Machine& one, const Machine& other, Likeness likeness) {
  if (likeness == Likeness::variant) return true;
  return one.isa == other.isa && (likeness == Likeness::level || (one.cpu == other.cpu && one.onednn == other.onednn));
}

// Its tests are not known by name, or it died before any had passed.
bool is_anonymous(const Run& run) {
  return !run.tests.executed || run.tests.unnamed > 0 || (!run.complete && run.tests.executions <= run.counts.failed);
}

}  // namespace

Attempts::Attempts(const Legs& runs, std::vector<const FailureFacts*> failures, const TestIndex& tests)
    : tests_(tests), failures_(std::move(failures)) {
  std::map<std::pair<std::string_view, std::int64_t>, Legs> by_attempt;
  for (const Run* run : runs) by_attempt[{run->run, run->attempt.value_or(1)}].push_back(run);
  for (auto& [key, legs] : by_attempt) attempts_.push_back(std::move(legs));
  std::ranges::sort(failures_, {}, place_of);
}

bool Attempts::is_replaced(const Run& run) const {
  const auto [known, is_new] = replaced_.try_emplace(run.id);
  if (!is_new) return known->second;
  return known->second = std::ranges::any_of(reruns_of(run), [&](const Rerun& rerun) {
           std::int64_t executed = 0;
           bool ran_later = false;
           for (const Run* retry : rerun.later) {
             if (!may_be_same_leg(*retry, run)) continue;
             if (!retry->complete && !is_replaced(*retry)) return false;
             ran_later = ran_later || !retry->complete;
             executed += retry->tests.executions;
           }
           return ran_later || executed >= run.tests.executions;
         });
}

bool Attempts::passed_on_retry(const Run& run, const FailureFacts& failure) const {
  if (attempts_.size() == 1) return false;
  const auto [known, is_new] = retried_.try_emplace({run.id, &failure});
  if (!is_new) return known->second;
  return known->second = std::ranges::any_of(reruns_of(run), [&](const Rerun& rerun) {
           int owed = 0;
           for (const Run* leg : rerun.legs) owed += std::max(executions(*leg, failure), leg == &run ? 1 : 0);
           for (const Run* retry : rerun.later) owed -= proofs(*retry, run, failure);
           return owed <= 0;
         });
}

int Attempts::passes(const Run& run, const FailureFacts& failure) const {
  const auto has_failed = [&](TestNumber test) { return failure_in(run, test) || failed_wrappers(run).has(test); };
  if (has_failed(failure.number)) return 0;
  if (const int times = times_named(run, failure.number)) return times;
  const bool skipped = run.tests.skipped && tests_.roster(*run.tests.skipped).has(failure.number);
  return failure.wrapper && !skipped && !has_failed(*failure.wrapper) ? times_named(run, *failure.wrapper) : 0;
}

const std::vector<Attempts::Rerun>& Attempts::reruns_of(const Run& run) const {
  const auto [known, is_new] = reruns_.try_emplace(run.id);
  if (!is_new) return known->second;
  const Legs& own = *std::ranges::find_if(attempts_, [&](const Legs& legs) { return std::ranges::count(legs, &run); });
  for (const Legs& later : attempts_) {
    if (!is_later(later, own)) continue;
    for (const Likeness likeness : {Likeness::variant, Likeness::level, Likeness::machine}) {
      const auto differs = [&](const Run* other) { return !is_alike(other->machine, run.machine, likeness); };
      Rerun rerun{own, later};
      std::erase_if(rerun.later, differs);
      std::erase_if(rerun.legs, [&](const Run* leg) { return differs(leg) && leg->machine != Machine(); });
      Legs others = rerun.legs;
      std::erase(others, &run);
      if (most_matched(rerun.later, rerun.legs) > most_matched(rerun.later, others))
        known->second.push_back(std::move(rerun));
    }
  }
  return known->second;
}

// How many of the later runs can be reruns of different legs: a greatest matching, by augmenting paths.
std::size_t Attempts::most_matched(const Legs& later, const Legs& legs) const {
  std::vector<const Run*> rerun_of(legs.size());
  std::vector<bool> tried;
  const std::function<bool(const Run*)> place = [&](const Run* retry) {
    for (const bool displace : {false, true}) {
      for (std::size_t i = 0; i < legs.size(); ++i) {
        if (tried[i] || (rerun_of[i] != nullptr) != displace || !may_be_same_leg(*retry, *legs[i])) continue;
        tried[i] = true;
        if (displace && !place(rerun_of[i])) continue;
        rerun_of[i] = retry;
        return true;
      }
    }
    return false;
  };
  return std::ranges::count_if(later, [&](const Run* retry) {
    tried.assign(legs.size(), false);
    return place(retry);
  });
}

// Shards have few tests in common, and the legs of a matrix most.
bool Attempts::may_be_same_leg(const Run& one, const Run& other) const {
  if (is_anonymous(one) || is_anonymous(other) || one.tests.executed == other.tests.executed) return true;
  const Roster& ours = tests_.roster(*one.tests.executed);
  const Roster& theirs = tests_.roster(*other.tests.executed);
  return (ours & theirs).size() * 2 >= std::min(ours.size(), theirs.size());
}

int Attempts::proofs(const Run& retry, const Run& failed, const FailureFacts& failure) const {
  if (const int times = passes(retry, failure)) return times;
  const TestNumber test = failure.number;
  const FailureFacts* again = failure_in(retry, test);
  if (again && again->recovered) return 1;
  if (again || !retry.complete) {
    return may_be_same_leg(retry, failed) && passed_on_retry(retry, failure) ? std::max(1, executions(retry, failure))
                                                                             : 0;
  }
  if (retry.tests.unnamed > 0) {
    // A log of dots names no pass. It ran the test if it ran as many, and skipped no more.
    const bool same_tests = retry.tests.executions >= failed.tests.executions &&
                            (retry.counts.skipped <= failed.counts.skipped || !failed.complete);
    return same_tests ? std::max(1, executions(failed, failure)) : 0;
  }
  const bool may_be_module = !failed.complete && retry.tests.executed;
  return may_be_module && (tests_.tests_within(test) & tests_.roster(*retry.tests.executed)).size() > 0 ? 1 : 0;
}

int Attempts::executions(const Run& run, const FailureFacts& failure) const {
  return std::max(times_named(run, failure.number), failure.wrapper ? times_named(run, *failure.wrapper) : 0);
}

int Attempts::times_named(const Run& run, TestNumber test) const {
  if (!run.tests.executed || !tests_.roster(*run.tests.executed).has(test)) return 0;
  return 1 + std::ranges::count_if(run.tests.repeated, [&](Id roster) { return tests_.roster(roster).has(test); });
}

const Roster& Attempts::failed_wrappers(const Run& run) const {
  const auto [known, is_new] = failed_wrappers_.try_emplace(run.id);
  if (!is_new) return known->second;
  for (const FailureFacts* failure : std::ranges::equal_range(failures_, run.id, {}, &FailureFacts::run)) {
    if (failure->wrapper) known->second.add(*failure->wrapper);
  }
  return known->second;
}

const FailureFacts* Attempts::failure_in(const Run& run, TestNumber test) const {
  const auto found = std::ranges::lower_bound(failures_, std::pair(run.id, test), {}, place_of);
  return found != failures_.end() && place_of(*found) == std::pair(run.id, test) ? *found : nullptr;
}

}  // namespace opflake::analysis
