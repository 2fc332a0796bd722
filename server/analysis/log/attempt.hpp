#pragma once

#include <string_view>

#include "server/analysis/log/weigh.hpp"
#include "storage/model/finding.hpp"
#include "storage/model/report.hpp"

namespace opflake::analysis {

/// One failed attempt, as if it were the test's only one. The finding's verdict has only its facts.
struct JudgedAttempt {
  Finding finding;
  Claim harm;
  bool silent = false;  // its text says nothing of why it failed
};

JudgedAttempt judge_attempt(std::string_view test, const Attempt& attempt, const Evidence& evidence,
                            const std::optional<Surrogate>& surrogate);

/// Whether the first error is the greater. NaN is the greatest.
inline bool exceeds(double a, double b) { return std::isnan(a) ? !std::isnan(b) : std::abs(a) > std::abs(b); }

/// Orders claims by their harm.
inline int gravity(const Claim& claim) {
  return claim.shows == Shows::looks_wrong ? static_cast<int>(Shows::wrong_result) : static_cast<int>(claim.shows);
}

}  // namespace opflake::analysis
