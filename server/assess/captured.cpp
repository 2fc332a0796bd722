#include "server/assess/captured.hpp"

#include <unordered_map>

#include "server/analysis/verdict/decide.hpp"

namespace opflake {

void join_captured_cases(Report& report) {
  std::unordered_map<std::string_view, Failure*> cases;
  for (Failure& failure : report.failures) {
    if (!failure.opcase.empty()) cases.try_emplace(failure.test, &failure);
  }
  if (cases.empty()) return;
  for (Failure& failure : report.failures) {
    const auto found = failure.attempts.empty() || !failure.captured.empty() ? cases.end() : cases.find(failure.test);
    if (found == cases.end()) continue;
    failure.captured = std::exchange(found->second->opcase, {});
    cases.erase(found);
  }
  const auto was_joined = [](const Failure& failure) { return failure.attempts.empty() && failure.opcase.empty(); };
  report.counts.total -= static_cast<std::int64_t>(std::erase_if(report.failures, was_joined));
}

Finding with_captured(Finding own, Finding replayed) {
  Verdict& verdict = own.verdict;
  const std::string said = "Its captured op, replayed: " + replayed.verdict.summary;
  if (replayed.verdict.severity == Severity::wrong_result) {
    analysis::Claims claims = analysis::claims_of(verdict);
    std::ranges::move(analysis::claims_of(replayed.verdict), std::back_inserter(claims));
    analysis::decide_into(own, claims);
    std::erase(verdict.evidence, replayed.verdict.summary);
  }
  if (verdict.summary != replayed.verdict.summary) verdict.evidence.push_back(said);
  std::ranges::move(replayed.verdict.evidence, std::back_inserter(verdict.evidence));

  own.cells = std::move(replayed.cells);
  own.cells_from = replayed.cells_from;
  own.experiments = std::move(replayed.experiments);
  own.opcase = std::move(replayed.opcase);
  own.reproducer = std::move(replayed.reproducer);
  own.op = std::move(replayed.op);
  if (!own.tensors) own.tensors = std::move(replayed.tensors);
  return own;
}

}  // namespace opflake
