#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/model/cell.hpp"
#include "storage/model/culprit.hpp"
#include "storage/model/dtype.hpp"
#include "storage/model/verdict.hpp"

namespace opflake {

struct ErrorFigure {
  double value = 0;
  std::optional<double> bound;
  std::string metric = "absolute";
};

/// A safe bound. Only an error that rounding explains gets one.
struct Advice {
  double atol = 0;
  double rtol = 0;
  std::optional<double> failure_rate;  // expected, per run on new inputs
  std::string snippet;                 // in the syntax of the user's framework
};

/// Paired elements of the two sides of a comparison, for display.
struct TensorSample {
  static constexpr std::size_t kMostElements = 4096;

  std::vector<std::int64_t> shape;  // of the sample
  std::vector<double> expected;
  std::vector<double> actual;
};

struct Finding {
  std::string test;
  std::optional<ErrorFigure> error;
  Verdict verdict;
  std::vector<Cell> cells;
  std::optional<Basis> cells_from;  // what was run in them, which need not be the basis of the verdict
  std::vector<Experiment> experiments;
  std::string op;
  std::optional<Dtype> dtype;
  std::vector<std::int64_t> shape;
  Machine machine;                 // where it failed
  std::string pattern;             // of the wrong elements, such as "constant" or "tail"
  std::optional<double> envelope;  // what rounding can do, in the units of `error`
  std::optional<TensorSample> tensors;
  std::optional<Advice> advice;
  std::string reproducer;  // one command
  std::string opcase;      // JSON of a case that replays it; for a wrong result, a small one that still fails
  bool shrunk = false;     // that case is smaller than the one that failed
  std::string excerpt;     // the lines of the log that hold the figures
  std::string signature;   // the failure without its test name and figures; equal for failures of one cause
  std::optional<Culprit> culprit;
  std::vector<TracePoint> trace;  // each op's error, in the order of the test
};

}  // namespace opflake
