#pragma once

#include "server/analysis/log/measure.hpp"

namespace opflake::analysis {

/// The dtype by which a comparison is judged: the one that the log states, or else one that its figures give away.
/// `found` needs its error, scale and share.
std::optional<Dtype> infer_dtype(const Comparison& comparison, const Evidence& evidence, const Measure& found);

}  // namespace opflake::analysis
