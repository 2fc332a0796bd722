#include "server/analysis/release/compare.hpp"

#include <algorithm>

#include "server/analysis/release/precedent.hpp"

namespace opflake::analysis {
namespace {

// The worst of a test's failures in one variant at one ISA level stands for the others.
std::vector<const Failed*> worst_by_level(const Outcomes& commit) {
  std::vector<const Failed*> worst;
  for (const Failed& failed : commit.failures()) {
    auto earlier = worst.rbegin();
    const auto same_outcome = [&] {
      return earlier != worst.rend() && (*earlier)->facts->number == failed.facts->number &&
             (*earlier)->variant == failed.variant;
    };
    while (same_outcome() && (*earlier)->facts->isa != failed.facts->isa) ++earlier;
    if (!same_outcome()) worst.push_back(&failed);
  }
  return worst;
}

bool is_still_failing(const FailureFacts& failure, const TestOutcome& before) {
  return std::ranges::any_of(before.failures, [&](const Failed& was) {
    return repeats(failure, *was.facts, kMostGrowthOverBase) &&
           (was.facts->isa == failure.isa || !before.passed_at(failure.isa));
  });
}

// Nothing where a failure at the head stands for it.
std::optional<Change> fate_of(const Failed& was, const Outcomes& head, const Variant& variant) {
  const TestOutcome now = head.of(*was.facts, variant);
  if (std::ranges::any_of(now.failures, [&](const Failed& failed) {
        return failed.facts->isa == was.facts->isa || !was.facts->isa || !failed.facts->isa;
      })) {
    return std::nullopt;
  }
  const auto suite = head.suites().find(variant);
  const bool job_ended = was.facts->test == kJob && suite != head.suites().end() && suite->second.complete;
  return job_ended || now.passed_at(was.facts->isa) ? Change::fixed : Change::not_run;
}

}  // namespace

Differences compare_commits(const Outcomes& base, const Outcomes& head) {
  std::map<Variant, const Variant*> at_base;
  for (const auto& [variant, suite] : base.suites()) at_base[as_named_in(head, variant, base.suites())] = &variant;

  Differences found{.passes_not_run = tests_not_run(base.suites(), head)};
  for (const Failed* failed : worst_by_level(head)) {
    const auto variant = at_base.find(*failed->variant);
    const bool still =
        variant != at_base.end() && is_still_failing(*failed->facts, base.of(*failed->facts, *variant->second));
    found.failures.push_back({still ? Change::still_failing : Change::new_, failed->facts});
  }
  for (const Failed* was : worst_by_level(base)) {
    if (const auto change = fate_of(*was, head, as_named_in(head, *was->variant, base.suites())))
      found.failures.push_back({*change, was->facts});
    for (auto& [variant, tests] : found.passes_not_run) {
      if (variant == *was->variant) tests.remove(was->facts->number);
    }
  }
  std::ranges::stable_sort(found.failures, [](const Difference& one, const Difference& other) {
    return one.change != other.change ? one.change < other.change
                                      : one.failure->own.severity > other.failure->own.severity;
  });
  return found;
}

}  // namespace opflake::analysis
