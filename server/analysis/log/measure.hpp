#pragma once

#include <optional>

#include "storage/model/evidence.hpp"

namespace opflake::analysis {

/// A miss by up to this many times the test's own bound is a near one.
constexpr double kNearBound = 10;

/// A comparison's figures in common terms, whatever its tool printed. docs/log-verdicts.md gives the reasoning.
struct Measure {
  Dtype dtype = Dtype::f32;
  bool dtype_known = false;  // otherwise f32 is assumed
  bool non_finite = false;

  std::optional<double> error;       // greatest absolute difference
  bool partial = false;              // it is only the greatest among the elements shown
  double resolution = 0;             // what printing may have added to it, or hidden
  std::optional<double> value;       // the magnitude at a failing element
  std::optional<double> over_bound;  // the error over what the test allows there

  std::optional<double> share;
  bool rare = false;  // so few fail that they can be the ones near zero, or the far end of the errors' spread
  bool widespread = false;

  double scale = 0;           // the magnitude that the output is known to reach
  bool scale_seen = false;    // from the tensor at large, and not just from failing elements
  double credited_scale = 0;  // with which an error is excused
  double generous_scale = 0;  // with which an error is condemned
  double steps = 0;           // the roundings, at that scale, that an op of this kind can be off by

  bool within(double times) const { return over_bound && *over_bound <= times; }
  bool half() const { return dtype == Dtype::f16 || dtype == Dtype::bf16; }
  double unit() const { return unit_roundoff(dtype); }
  /// What rounding can do, as a share of the scale.
  double allowance() const { return steps * unit(); }
};

Measure measure(const Comparison& comparison, const Evidence& evidence);

constexpr bool is_single_step(OpKind kind) { return kind == OpKind::elementwise || kind == OpKind::exact; }

/// Rounded to so many significant decimal digits.
double to_digits(double value, int digits);

/// How far values of these sizes, at least one, plausibly spread. Beyond that lie masks and sentinels.
double typical_reach(std::vector<double> sizes);

/// The elements of the two printed tensors, in pairs.
std::vector<ElementPair> tensor_elements(const Comparison& comparison);

/// The elements that are listed as failing, then those of the printed tensors.
std::vector<ElementPair> shown_elements(const Comparison& comparison);

}  // namespace opflake::analysis
