#pragma once

#include "server/analysis/verdict/claim.hpp"
#include "storage/model/finding.hpp"
#include "storage/model/trace.hpp"

namespace opflake::trace {

/// What the trace shows of the failure that has this number.
analysis::Claims claims_of(const Trace& trace, int failure);

/// Gives a finding, once its verdict is decided, the culprit and the series of the most telling trace, and says what
/// that trace could not see.
void show_traces(const std::vector<const Trace*>& traces, Finding& finding);

}  // namespace opflake::trace
