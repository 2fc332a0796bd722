#pragma once

#include <span>

#include "server/analysis/verdict/claim.hpp"
#include "storage/model/trial.hpp"

/// From what the plugin measured of a failure, in a rerun or in a record, to claims and to the finding's figures.
namespace opflake::rerun {

/// Only the gravest has a sentence. Where nothing was measured, they are only what is evident, and may be none.
analysis::Claims claims_of(const Noise& noise, int failure);

/// A bound under which all of them hold, with room to spare. There is at least one.
Advice advice_for(std::span<const TrialComparison* const> comparisons);

/// Fills in what the gravest comparison shows: the error, type, shape, pattern and tensors. It also says what kept the
/// plugin from measuring. Call it once the verdict is decided.
void describe_measurement(const Noise& noise, Finding& finding);

}  // namespace opflake::rerun
