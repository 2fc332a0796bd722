#pragma once

#include <span>

#include "server/analysis/release/outcomes.hpp"

namespace opflake::analysis {

/// What a base's recent history says of a failure at a change.
enum class Precedent {
  none,
  awaited,  // the base is still running that variant
  broken,   // the base fails in the same way
  flaky,    // it does now and then
};

/// `base` is the base commit and those before it, newest first; it need hold the failures of this test alone.
Precedent precedent_of(const Failed& failed, const Outcomes& change, std::span<const Outcomes> base);

/// Errors of one cause scatter with the inputs, but seldom by this much.
constexpr double kMostGrowthOverBase = 4;

}  // namespace opflake::analysis
