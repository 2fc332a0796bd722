#pragma once

#include <optional>
#include <string_view>

#include "server/analysis/log/weigh.hpp"
#include "storage/model/finding.hpp"
#include "storage/model/report.hpp"

namespace opflake::analysis {

/// The finding for one failed attempt, as if it were the test's only one.
Finding judge_attempt(std::string_view test, const Attempt& attempt, const Evidence& evidence,
                      const std::optional<Surrogate>& surrogate);

/// Whether the first error is the greater. NaN is the greatest.
inline bool exceeds(double a, double b) { return std::isnan(a) ? !std::isnan(b) : std::abs(a) > std::abs(b); }

}  // namespace opflake::analysis
