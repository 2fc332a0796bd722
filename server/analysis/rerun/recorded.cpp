#include "server/analysis/rerun/recorded.hpp"

#include <algorithm>

#include "server/analysis/rerun/harm.hpp"

namespace opflake::rerun {
namespace {

// The class follows from the severity, behind any stronger one.
void set_severity(Verdict& verdict, Severity severity) {
  verdict.severity = severity;
  std::erase_if(verdict.also, [](Class also) { return also >= Class::tolerance_marginal; });
  if (verdict.class_ >= Class::tolerance_marginal) {
    verdict.class_ = class_of(severity);
  } else if (severity != Severity::unknown) {
    verdict.also.push_back(class_of(severity));
  }
}

}  // namespace

Finding with_records(Finding own, std::span<const Noise> records) {
  Verdict& verdict = own.verdict;
  if (records.empty() || verdict.severity == Severity::crash || verdict.class_ == Class::infrastructure) return own;
  const Noise& worst =
      *std::ranges::max_element(records, {}, [](const Noise& record) { return harm_of(record).severity; });
  const Harm harm = harm_of(worst);
  // Indices differ at a tie, and a doubtful measurement is no reason to take back a wrong result.
  if (!harm.measured || (worst.comparisons.front().indices && !worst.comparisons.front().structural) ||
      (harm.severity == Severity::unknown && verdict.severity == Severity::wrong_result)) {
    return own;
  }
  if (verdict.class_ >= Class::tolerance_marginal) {
    verdict.summary = harm.reason;
    verdict.evidence.clear();
    if (harm.severity != Severity::unknown) verdict.next_step.clear();
  } else {
    verdict.evidence.push_back(harm.reason);
  }
  set_severity(verdict, harm.severity);
  verdict.basis = Basis::test_rerun;
  verdict.cleared = harm.severity == Severity::rounding && std::ranges::all_of(records, &Noise::complete);
  describe_comparison(worst.comparisons.front(), harm, own);
  return own;
}

}  // namespace opflake::rerun
