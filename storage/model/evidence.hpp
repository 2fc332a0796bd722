#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/model/dtype.hpp"
#include "storage/model/machine.hpp"

namespace opflake {

/// |a - b|, and zero where both sides are the same infinity or both NaN.
inline double distance(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)) ? 0 : std::abs(a - b); }

/// The assertion's family, which decides the syntax of an advised bound.
enum class Framework { generic, pytorch, numpy, pytest, unittest, tensorflow, paddle, mxnet, gtest, catch2, boost };

/// What an assertion's figure measures. `figure` is a number of unknown meaning that had to stay below its bound, and
/// `floor` one that had to stay above it. `roundings` is LAPACK's ratio of a residual to what rounding leaves.
enum class Metric { absolute, relative, ulp, over_bound, nmse, figure, floor, roundings };
constexpr auto names_of(Metric) {
  return name_list("absolute", "relative", "ulp", "error-over-bound", "nmse", "figure", "floor", "test-ratio");
}

/// The values of a tensor that a log shows, in order.
struct PrintedTensor {
  std::vector<double> values;
  std::vector<std::int64_t> shape;
  std::optional<Dtype> dtype;
  bool complete = false;  // neither elided nor cut off
  double resolution = 0;  // the place value of the last digit
};

struct ElementPair {
  double expected = 0;
  double actual = 0;
};

/// The side of a gradient check that was estimated from two nearby costs.
struct FiniteDifference {
  std::optional<double> cost;
  std::optional<double> step;
  std::optional<double> input;
  std::optional<double> cost_error;  // the disagreement, as a change in the cost
};

/// One failed numerical assertion. Every member is optional, because every tool prints another subset.
struct Comparison {
  Framework framework = Framework::generic;
  Metric metric = Metric::absolute;
  std::optional<double> error;  // in `metric`, like `bound`
  std::optional<double> bound;
  std::optional<double> relative;  // greatest relative difference, beside an absolute `error`
  std::optional<double> atol;      // beside an `error` that is not absolute
  std::optional<double> rtol;
  std::optional<double> scale;  // greatest magnitude in the whole tensor
  std::optional<std::int64_t> mismatched;
  std::optional<std::int64_t> total;
  std::optional<double> share;  // of the elements that failed
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> index;  // of the greatest difference
  std::vector<ElementPair> pairs;   // failing elements
  PrintedTensor expected;
  PrintedTensor actual;
  std::optional<Dtype> dtype;
  std::optional<FiniteDifference> gradient;
  bool integers = false;
  bool exact = false;  // the harness reports no difference that rounding can cause
  bool misshapen = false;
  bool non_finite = false;   // NaN or infinity on one side only
  bool closes_list = false;  // it only gives the bounds or the share of the comparisons before it
  std::string excerpt;
};

/// What stopped a test, other than a comparison.
enum class Stop { illegal_instruction, signal, memory, disk, network, device, timeout, runner_lost };
constexpr auto names_of(Stop) {
  return name_list("an illegal instruction", "a fatal signal", "a lack of memory", "a full disk", "a network failure",
                   "a missing or faulty GPU", "a timeout", "a killed job or lost runner");
}
constexpr bool is_crash(Stop stop) { return stop <= Stop::signal; }

struct Sign {
  Stop stop = Stop::signal;
  std::string line;
};

/// How an op's rounding error grows.
enum class OpKind { unknown, exact, elementwise, accumulating, selecting };

/// The harness that a failure's text gives away, where its assertion does not.
enum class Harness { unknown, gtest, doctest, cargo, go, julia, testthat, jvm, dotnet, jest };

/// What a failed check is about.
enum class Checked { result, time, random_samples };

/// What the text of one failed attempt says.
struct Evidence {
  std::vector<Comparison> comparisons;
  std::optional<Sign> sign;         // an infrastructure sign is here only if it accounts for every complaint
  std::string exception;            // the last one that is not an assertion
  std::string unmeasured;           // a failed assertion that gave no figures
  std::vector<std::string> quotes;  // the lines that say most about a failure without figures
  std::string doubt;                // why a sign of infrastructure trouble may be the code's own fault
  std::vector<std::string> checks;  // each that failed, and the source lines that led to it, without figures
  bool shortened = false;           // text that may have held comparisons was dropped
  bool unfinished = false;          // the log never gives the test's result

  Harness harness = Harness::unknown;
  Checked checked = Checked::result;
  std::string no_kernel;   // the line in which a library says that this CPU cannot run the op
  std::string self_check;  // the line in which a library finds oneDNN at odds with its own fallback

  std::string op;
  OpKind op_kind = OpKind::unknown;
  bool cancels = true;  // a small output of the op can come from large terms, and so carry their error
  std::optional<Dtype> dtype;
  bool reduced_precision = false;  // autocast, TF32 or quantisation is at work
  std::vector<std::int64_t> shape;
  std::string seed;                     // as printed: "MXNET_TEST_SEED=7"
  std::string command;                  // that the log offers for reproducing it
  std::string problem;                  // a oneDNN verbose line or a benchdnn repro line
  std::optional<std::int64_t> repeats;  // rounds of a loop that passed before the one that failed
};

}  // namespace opflake
