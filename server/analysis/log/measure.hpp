#pragma once

#include <optional>
#include <vector>

#include "storage/model/evidence.hpp"

namespace opflake::analysis {

/// What a log leaves open.
struct Interval {
  double low = 0;
  double high = 0;
};

/// A comparison in common terms, whatever its tool printed. The error is rounding if its high end is within the low
/// ends of roundoff times scale, and a wrong result if its low end is beyond their high ends.
struct Measure {
  Interval error;     // the greatest difference; its high end is infinite where the log shows only some
  Interval scale;     // the greatest magnitude in the output
  Interval roundoff;  // what rounding can do, as a share of the scale

  Dtype dtype = Dtype::f32;
  bool dtype_known = false;  // otherwise f32 is assumed
  bool non_finite = false;
  std::optional<double> shown_error;  // the greatest absolute difference, as stated or printed
  double shown_scale = 0;
  double resolution = 0;             // the last printed digit
  std::optional<double> over_bound;  // the error over what the test allows there
  std::optional<double> share;       // of the elements that fail

  bool within(double times) const { return over_bound && *over_bound <= times; }
  bool half() const { return dtype == Dtype::f16 || dtype == Dtype::bf16; }
  double unit() const { return unit_roundoff(dtype); }
};

Measure measure(const Comparison& comparison, const Evidence& evidence);

/// The elements of the two printed tensors, in pairs.
std::vector<ElementPair> tensor_elements(const Comparison& comparison);

/// Rounded to so many significant decimal digits.
double to_digits(double value, int digits);

/// How far values of these sizes, at least one, plausibly spread.
double typical_reach(std::vector<double> sizes);

}  // namespace opflake::analysis
