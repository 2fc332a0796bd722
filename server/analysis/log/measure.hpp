#pragma once

#include <optional>

#include "storage/model/evidence.hpp"

namespace opflake::analysis {

/// A comparison's figures in common terms, whatever its tool printed.
struct Measure {
  Dtype dtype = Dtype::f32;
  bool dtype_known = false;  // otherwise f32 is assumed
  bool non_finite = false;
  std::optional<double> error;       // greatest absolute difference
  bool partial = false;              // it is only the greatest among the elements shown
  double resolution = 0;             // what printing may have added to it, or hidden
  double scale = 0;                  // the greatest magnitude that the output is known to reach
  bool scale_seen = false;           // from the tensor at large, and not just from failing elements
  std::optional<double> value;       // the magnitude at a failing element
  std::optional<double> over_bound;  // the error over what the test allows there

  std::optional<double> share;
  /// So few elements fail that they can be the ones near zero, or the far end of the errors' spread.
  bool rare = false;
  bool widespread = false;
};

Measure measure(const Comparison& comparison, const Evidence& evidence);

}  // namespace opflake::analysis
