#include "server/analysis/release/expectations.hpp"

#include <algorithm>

namespace opflake::analysis {
namespace {

// Tests are deleted every day, but not so many at once.
bool is_over_a_tenth(std::int64_t part, std::int64_t whole) { return part * 10 > whole; }

Roster union_of(const std::vector<Id>& rosters, const TestIndex& tests) {
  Roster all;
  for (const Id roster : rosters) all |= tests.roster(roster);
  return all;
}

/// How the suites of a commit differ from earlier ones.
class SuiteChanges {
 public:
  SuiteChanges(const SuiteRuns& before, const Outcomes& commit) : before_(before), commit_(commit) {}

  /// Null if the variant has not reported.
  const SuiteRun* now(const Variant& variant) const {
    const auto found = commit_.suites().find(as_named_in(commit_, variant, before_));
    return found == commit_.suites().end() ? nullptr : &found->second;
  }

  Roster not_run(const Variant& variant) {
    const SuiteRun* suite = now(variant);
    if (suite && suite->executed == before_.at(variant).executed) return {};
    const Roster executed = suite ? union_of(suite->executed, commit_.tests()) : Roster();
    const Roster missing = union_of(before_.at(variant).executed, commit_.tests()) - executed;
    return missing.size() == 0 ? missing : missing - arrivals(variant);
  }

  /// A test that is skipped now is lost. One that is gone may have been renamed, if `renaming` and there are new ones.
  std::int64_t lost(const Variant& variant, bool renaming) {
    const SuiteRun& was = before_.at(variant);
    const SuiteRun& suite = *now(variant);
    const Roster missing = not_run(variant);
    const std::int64_t skipped = (missing & union_of(suite.skipped, commit_.tests())).size();
    // Names also come and go when a report changes between naming its passes and counting them.
    const bool by_count = renaming || was.unnamed + suite.unnamed > 0;
    const std::int64_t added =
        by_count ? (union_of(suite.executed, commit_.tests()) - union_of(was.executed, commit_.tests())).size() : 0;
    return skipped + std::max<std::int64_t>(0, missing.size() - skipped + was.unnamed - suite.unnamed - added);
  }

  /// Executions of tests that still run in another leg or program. Fewer legs are not counted here.
  std::int64_t lost_repeats(const Variant& variant) const {
    const SuiteRun& suite = *now(variant);
    if (suite.legs < before_.at(variant).legs || suite.unnamed > 0) return 0;
    return as_executions(variant, union_of(suite.executed, commit_.tests()).size()) - suite.executions;
  }

  /// Each test counts as often as the variant's legs used to execute one.
  std::int64_t as_executions(const Variant& variant, std::int64_t tests) const {
    const SuiteRun& was = before_.at(variant);
    return tests * was.executions /
           std::max<std::int64_t>(1, union_of(was.executed, commit_.tests()).size() + was.unnamed);
  }

 private:
  // The tests that are new to the variants with the same switches.
  const Roster& arrivals(const Variant& like) {
    const auto [known, is_new] = arrivals_.try_emplace({like.cap, like.onednn});
    if (!is_new) return known->second;
    std::map<const SuiteRun*, const SuiteRun*> earlier;
    for (const auto& [variant, was] : before_) earlier[now(variant)] = &was;
    for (const auto& [variant, suite] : commit_.suites()) {
      if (variant.cap != like.cap || variant.onednn != like.onednn || suite.selects || suite.occasional) continue;
      const SuiteRun* was = earlier[&suite];
      known->second |=
          union_of(suite.executed, commit_.tests()) - (was ? union_of(was->executed, commit_.tests()) : Roster());
    }
    return known->second;
  }

  const SuiteRuns& before_;
  const Outcomes& commit_;
  std::map<std::pair<std::string, bool>, Roster> arrivals_;
};

bool is_measurable(const SuiteRun& suite) { return suite.complete && !suite.selects; }

std::optional<Shortfall> shortfall_of(const Variant& variant, const Expectations& expected, SuiteChanges& changes) {
  using enum Shortfall::Kind;
  const SuiteRun& was = expected.suites.at(variant);
  const SuiteRun& suite = *changes.now(variant);
  const auto found = [&](Shortfall::Kind kind, std::int64_t lost) {
    return Shortfall{kind, variant, was.executions, suite.executions, lost};
  };
  if (suite.legs < was.legs) {
    // Legs of a matrix run the same tests, so that only their number shows one to be missing.
    const bool lacks_a_twin = suite.legs < expected.steady_legs.at(variant) && suite.executions < was.executions &&
                              changes.as_executions(variant, was.executions) > was.executions;
    if (lacks_a_twin || changes.lost(variant, true) > 0) return found(too_few_reports, was.legs - suite.legs);
  }
  // The counts settle most commits, without a look at the names.
  const std::int64_t most_lost =
      std::max<std::int64_t>(0, was.executions - suite.executions) + std::max<std::int64_t>(0, suite.skips - was.skips);
  if (is_over_a_tenth(most_lost, was.executions)) {
    const std::int64_t lost = changes.as_executions(variant, changes.lost(variant, true)) +
                              std::max<std::int64_t>(0, changes.lost_repeats(variant));
    if (is_over_a_tenth(lost, was.executions)) return found(too_few_tests, lost);
  }
  const std::int64_t lost = suite.may_be_cut ? changes.lost(variant, false) : 0;
  return lost > 0 ? std::optional(found(cut, lost)) : std::nullopt;
}

// One acceptance serves a pull request, its next push and its merge, which shrink the suite alike.
bool accepts(const Acceptance& acceptance, const Shortfall& shortfall, Id revision) {
  const auto is_near = [](std::int64_t one, std::int64_t other) {
    return !is_over_a_tenth(std::abs(one - other), other);
  };
  const bool same_change = is_over_a_tenth(acceptance.before - acceptance.after, acceptance.before) &&
                           is_near(shortfall.before, acceptance.before) && is_near(shortfall.after, acceptance.after);
  return acceptance.variant == shortfall.variant && (acceptance.revision == revision || same_change);
}

}  // namespace

Variant as_named_in(const Outcomes& commit, const Variant& variant, const SuiteRuns& before) {
  if (!variant.workflow.empty() || commit.suites().contains(variant)) return variant;
  for (const auto& [other, suite] : commit.suites()) {
    if (without_workflow(other) == variant && !before.contains(other)) return other;
  }
  return variant;
}

std::vector<Shortfall> shortfalls(const Expectations& expected, const Outcomes& commit,
                                  std::span<const Acceptance> accepted) {
  SuiteChanges changes(expected.suites, commit);
  std::vector<Shortfall> all;
  for (const Variant& variant : expected.required) {
    if (!changes.now(variant)) all.push_back({.variant = variant});
  }
  for (const auto& [variant, was] : expected.suites) {
    const SuiteRun* suite = changes.now(variant);
    const auto found = suite && is_measurable(*suite) ? shortfall_of(variant, expected, changes) : std::nullopt;
    const auto covers_it = [&](const Acceptance& one) { return accepts(one, *found, commit.results().revision); };
    if (found && std::ranges::none_of(accepted, covers_it)) all.push_back(*found);
  }
  return all;
}

void advance(Expectations& expected, const Outcomes& commit, std::span<const Acceptance> accepted) {
  std::set<Variant> short_ones;
  for (const Shortfall& shortfall : shortfalls(expected, commit, accepted))
    short_ones.insert(as_named_in(commit, shortfall.variant, expected.suites));

  std::vector<std::pair<Variant, Variant>> renamed;
  for (const auto& [variant, suite] : commit.suites()) {
    const Variant unnamed = without_workflow(variant);
    if (unnamed != variant && as_named_in(commit, unnamed, expected.suites) == variant)
      renamed.emplace_back(unnamed, variant);
  }
  for (const auto& [from, to] : renamed) {
    if (const auto was = expected.suites.extract(from)) expected.suites[to] = was.mapped();
    if (const auto legs = expected.steady_legs.extract(from)) expected.steady_legs[to] = legs.mapped();
    if (expected.required.erase(from) + expected.reported.count(from)) expected.required.insert(to);
  }

  std::set<Variant> reported;
  for (const auto& [variant, suite] : commit.suites()) {
    if (suite.occasional) continue;
    // Once may be a trial by hand; twice in a row is a habit.
    reported.insert(variant);
    if (!variant.job.empty() && (expected.is_first || expected.reported.contains(variant)))
      expected.required.insert(variant);
    if (!is_measurable(suite) || short_ones.contains(variant)) continue;
    SuiteRun& usual = expected.suites[variant];
    expected.steady_legs[variant] = std::min(usual.legs, suite.legs);
    usual = suite;
  }
  expected.reported = std::move(reported);
  expected.is_first = false;
}

std::vector<TestsNotRun> tests_not_run(const SuiteRuns& before, const Outcomes& commit) {
  SuiteChanges changes(before, commit);
  std::vector<TestsNotRun> all;
  for (const auto& [variant, was] : before) {
    const SuiteRun* suite = changes.now(variant);
    if (suite && suite->unnamed > 0) continue;  // its passes have no names to look for
    if (Roster tests = changes.not_run(variant); tests.size() > 0) all.push_back({variant, std::move(tests)});
  }
  return all;
}

}  // namespace opflake::analysis
