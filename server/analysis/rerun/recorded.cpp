#include "server/analysis/rerun/recorded.hpp"

#include <algorithm>
#include <cmath>

#include "server/analysis/rerun/measured.hpp"
#include "server/analysis/trace/claims.hpp"
#include "server/analysis/verdict/decide.hpp"
#include "storage/model/evidence.hpp"

namespace opflake::rerun {
namespace {

// Whether the worst that the text tells of is among what the record measured.
bool accounts_for(const Noise& record, const Finding& logged) {
  if (!logged.error) return logged.verdict.severity < Severity::crash;
  constexpr double kPrintedShort = 1.5;
  return std::ranges::any_of(record.comparisons, [&](const TrialComparison& compared) {
    const std::optional<Metric> metric = parse_name<Metric>(logged.error->metric);
    const double unit = metric == Metric::ulp ? unit_roundoff(compared.dtype) : 1;
    const double relative = metric == Metric::absolute ? 0 : compared.relative_error / unit;
    return std::abs(logged.error->value) <= kPrintedShort * std::max(compared.stated_error, relative);
  });
}

}  // namespace

Finding with_records(Finding own, const Records& records) {
  if (records.measurements.empty()) return own;
  analysis::Claims claims;
  std::vector<const TrialComparison*> comparisons;
  const Noise* gravest = &records.measurements.front();
  Severity worst = Severity::rounding;
  int failure = 0, logged_failure = 0;
  bool all_measured = records.cover_every_attempt;
  for (const Noise& record : records.measurements) {
    ++failure;
    analysis::Claims found = claims_of(record, failure);
    // One run cannot tell whether indices differ at a tie, unless an op is at fault.
    if (!record.comparisons.empty() && record.comparisons.front().indices && !record.comparisons.front().structural)
      std::erase_if(found, [](const analysis::Claim& claim) { return claim.shows != analysis::Shows::faulty_op; });
    all_measured &= !found.empty();
    if (found.empty()) continue;
    if (accounts_for(record, own)) logged_failure = failure;
    if (const Severity severity = analysis::decide(found).severity; claims.empty() || severity > worst) {
      for (analysis::Claim& lesser : claims) lesser.sentence.clear();
      gravest = &record;
      worst = severity;
    } else {
      for (analysis::Claim& lesser : found) lesser.sentence.clear();
    }
    std::ranges::move(found, std::back_inserter(claims));
    for (const TrialComparison& compared : record.comparisons) comparisons.push_back(&compared);
  }

  // A race may keep a failure from being measured, and is its cause all the same.
  for (const Noise& record : records.measurements) {
    if (!record.trace || all_measured) continue;
    std::ranges::copy_if(trace::claims_of(*record.trace, 0), std::back_inserter(claims),
                         [](const analysis::Claim& claim) { return claim.shows == analysis::Shows::varies; });
  }

  const bool overrules = all_measured && logged_failure != 0;
  if (overrules && analysis::causes_of(own.verdict).empty()) own.verdict.evidence.clear();
  if (!claims.empty()) {
    std::ranges::move(analysis::claims_of(own.verdict, overrules ? logged_failure : 0), std::back_inserter(claims));
    analysis::decide_into(own, claims);
  }
  const std::optional<ErrorFigure> logged_error = own.error;
  describe_measurement(*gravest, own);
  if (logged_error && !overrules) own.error = logged_error;
  std::vector<const trace::Trace*> traces;
  for (const Noise& record : records.measurements) {
    if (record.trace) traces.push_back(&*record.trace);
  }
  trace::show_traces(traces, own);
  if (own.verdict.cleared) own.advice = advice_for(comparisons);
  if (overrules && own.verdict.severity != Severity::unknown) own.verdict.next_step.clear();
  return own;
}

}  // namespace opflake::rerun
