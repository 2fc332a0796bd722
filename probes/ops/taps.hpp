#pragma once

#include "probes/spec/geometry.hpp"

namespace opflake::ops {

/// What each sample of a resized axis is made of. Each list is [tap, sample].
struct Taps {
  std::int64_t count = 0;
  std::vector<std::int32_t> places;  // negative for a tap that a sample does not use
  std::vector<double> weights;
  /// How the weights change, in units of roundoff, where rounding moves the sample's coordinate down, and up.
  std::vector<double> lower;
  std::vector<double> upper;
  double weight_noise = 0;  // absolute, of evaluating the filter
};

/// With a `unit` of 0, the coordinates are exact.
Taps taps_of(const spec::OpCase& opcase, std::int64_t size, const spec::Stretch& stretch, double unit);

}  // namespace opflake::ops
