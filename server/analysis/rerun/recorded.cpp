#include "server/analysis/rerun/recorded.hpp"

#include <algorithm>

#include "server/analysis/rerun/harm.hpp"
#include "server/analysis/rerun/wire.hpp"

namespace opflake::rerun {
namespace {

// None if a record is missing or cut short.
std::vector<Noise> records_in(const Failure& failure) try {
  std::vector<Noise> records;
  for (const Attempt& attempt : failure.attempts) {
    const std::string_view text = attempt.text;
    if (!attempt.passed && text.find(kRecordMark) == std::string_view::npos) return {};
    for (std::size_t at = 0; (at = text.find(kRecordMark, at)) != std::string_view::npos;) {
      at += kRecordMark.size();
      records.push_back(json::from_text<Noise>(text.substr(at, text.find('\n', at) - at)));
      if (records.back().comparisons.empty()) return {};
    }
  }
  return records;
} catch (const InputError&) {
  return {};
}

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

Finding with_records(Finding own, const Failure& failure) {
  const std::vector<Noise> records = records_in(failure);
  Verdict& verdict = own.verdict;
  if (records.empty() || verdict.severity == Severity::crash || verdict.class_ == Class::infrastructure) return own;
  const Noise& worst =
      *std::ranges::max_element(records, {}, [](const Noise& record) { return rank_of(harm_of(record).severity); });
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
