#include "server/analysis/release/compare.hpp"

#include <algorithm>
#include <map>

namespace opflake::analysis {
namespace {

using TestAtLevel = std::pair<TestNumber, std::optional<Isa>>;

std::map<TestAtLevel, const FailureFacts*> worst_failures(const CommitResults& commit) {
  std::map<TestAtLevel, const FailureFacts*> worst;
  for (const FailureFacts& failure : commit.failures) {
    if (!is_failure(failure)) continue;
    const FailureFacts*& kept = worst[{failure.number, failure.isa}];
    if (!kept || failure.severity > kept->severity) kept = &failure;
  }
  return worst;
}

bool passed_at(const CommitResults& commit, const TestAtLevel& key) {
  return std::ranges::any_of(commit.runs, [&](const Run& run) {
    return (!key.second || run.machine.isa == key.second) && commit.passed(run.id, key.first);
  });
}

}  // namespace

std::vector<Difference> compare_commits(const CommitResults& base, const CommitResults& head) {
  const auto before = worst_failures(base);
  const auto after = worst_failures(head);
  std::vector<Difference> differences;
  for (const auto& [key, failure] : after) {
    const auto any_level = before.lower_bound({key.first, std::nullopt});
    const bool failed_elsewhere = any_level != before.end() && any_level->first.first == key.first;
    const bool failed_before = before.contains(key) || (failed_elsewhere && !passed_at(base, key));
    differences.push_back({failed_before ? Change::still_failing : Change::new_, *failure});
  }
  for (const auto& [key, failure] : before) {
    if (!after.contains(key)) differences.push_back({passed_at(head, key) ? Change::fixed : Change::not_run, *failure});
  }
  std::ranges::stable_sort(differences, std::greater(),
                           [](const Difference& difference) { return difference.failure.severity; });
  std::ranges::stable_sort(differences, {}, &Difference::change);
  return differences;
}

}  // namespace opflake::analysis
