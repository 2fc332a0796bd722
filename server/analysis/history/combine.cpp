#include <algorithm>

#include "server/analysis/history/history.hpp"
#include "server/analysis/verdict/decide.hpp"

namespace opflake::analysis {

Verdict with_history(Verdict own, const HistoryVerdict& history) {
  if (own.class_ == Class::infrastructure || history.verdict.class_ == Class::infrastructure) return own;
  const std::vector<std::string>& facts = history.verdict.evidence;
  if (history.rate.attempts > 1) own.evidence.insert(own.evidence.end(), facts.begin(), facts.end());
  Claims claims = causes_of(history.verdict);
  if (claims.empty()) return own;

  std::ranges::move(claims_of(own), std::back_inserter(claims));
  decide_into(own, claims);
  if (own.next_step.empty()) own.next_step = history.verdict.next_step;
  return own;
}

}  // namespace opflake::analysis
