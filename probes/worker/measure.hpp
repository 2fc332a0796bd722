#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/spec/case.hpp"

namespace opflake::worker {

/// What the outputs of one trial are held to.
struct TrialReference {
  const spec::OpCase& opcase;
  const double* reference;
  const double* envelope;
  const double* expected;  // the golden values, or the reference again
};

/// The forms of bound that advice chooses from: absolute, mixed, and nearly all relative.
std::vector<Spread> empty_spreads(double typical);

/// Adds the output as one trial to each spread.
Deviation measure(const TrialReference& standard, Dtype dtype, const void* output, std::vector<Spread>& spreads);

Inspection inspect(const TrialReference& standard, Dtype dtype, const void* output);

/// A hash of the output's bits.
std::string bits_of(const spec::OpCase& opcase, const void* output);

}  // namespace opflake::worker
