#pragma once

#include <optional>
#include <string>

#include "server/analysis/verdict/claim.hpp"
#include "storage/model/trial.hpp"

namespace opflake::rerun {

/// Whether rounding explains a failed comparison.
struct Harm {
  analysis::Shows shows = analysis::Shows::doubt;
  std::string reason;              // a sentence
  std::optional<double> envelope;  // the greatest error that a sound kernel would make
};

/// What needs no measurement: shapes, integers, NaN and infinity.
std::optional<Harm> evident_harm(const TrialComparison& compared);

/// For a comparison from a measurement of this protocol.
Harm measured_harm(const TrialComparison& compared);

}  // namespace opflake::rerun
