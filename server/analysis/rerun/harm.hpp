#pragma once

#include "server/analysis/rerun/trials.hpp"

namespace opflake::rerun {

/// Whether rounding explains a failed comparison.
struct Harm {
  Severity severity = Severity::unknown;
  bool measured = false;           // if not, and the severity is unknown, only the failure's text can say more
  std::optional<double> envelope;  // the greatest error that the measured noise would explain
  std::string reason;              // a sentence
};

Harm harm_of(const Comparison& compared);

/// The worst among the comparisons, of which there is at least one.
Harm harm_of(const Noise& noise);

/// The cause that a severity implies where nothing varies.
Class class_of(Severity severity);

/// Fills in what the comparison shows: the error, type, shape, pattern and tensors, and for rounding a safe bound.
void describe_comparison(const Comparison& compared, const Harm& harm, Finding& finding);

}  // namespace opflake::rerun
