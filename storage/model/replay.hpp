#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/model/finding.hpp"

namespace opflake {

/// An op case and the matrix to run it over. Empty lists mean everything that the host has.
struct ReplayRequest {
  std::string opcase;  // or a JSON list of them, such as all that one test left
  std::vector<Isa> isas;
  std::vector<Backend> backends;
  std::vector<int> threads;
  std::optional<int> trials;  // given: run the matrix alone, with no further experiments
};

/// An element passes where |output - expected| <= atol + rtol * |expected|.
struct Tolerance {
  double atol = 0;
  double rtol = 0;
};

/// The failed assertion that left an op case.
struct FailedAssertion {
  std::string id;  // its message holds this too
  int of = 1;      // how many assertions failed in that run of the test, with a case or without
};

/// How far an output is from what the test expects, and from the reference.
struct Deviation {
  double error = 0;          // greatest absolute difference from what the test expects
  double bound = 0;          // the test's bound at that element
  double over_bound = 0;     // the test fails above 1
  double over_envelope = 0;  // from the reference; rounding explains up to 1
};

/// One output, looked at closely.
struct Inspection {
  Deviation deviation;
  std::string bits;
  std::int64_t elements = 0;
  std::int64_t outside = 0;  // elements that rounding does not explain
  std::int64_t worst = 0;    // the row-major position of the one furthest outside the envelope
  double value = 0;          // there
  double reference = 0;
  double envelope = 0;
  TensorSample sample;  // against the reference, around the worst element
  std::string variant;  // where it is outside: a form of the op that frameworks use, and that would explain it
};

/// Outside the envelope, with no variant that would explain it.
inline bool is_unexplained(const std::optional<Inspection>& tensor) {
  return tensor && tensor->outside && tensor->variant.empty();
}

/// Errors measured against bounds of one form, `factor * (atol + rtol * |expected|)`: the statistics, over trials,
/// of the least factor that holds.
struct Spread {
  Tolerance form;
  double typical_bound = 0;  // the form's bound at an element of typical size
  int trials = 0;
  double greatest = 0;
  double sum = 0;
  double sum_of_squares = 0;
};

/// A cell, with what only an op replay knows of it.
struct ReplayCell : Cell {
  double bound = 0;          // the test's bound where the error is greatest
  int worst_trial = 0;       // furthest outside the envelope
  bool bits_vary = false;    // between repeats on the same inputs
  bool kernel_died = false;  // a crash that is the kernel's own, not a lack of memory or a kill from outside
  std::vector<Spread> spreads;
};

/// An error this many times the envelope is a wrong result even where the test's bound lets it pass.
constexpr double kClearlyWrong = 8;

inline bool shows_wrong_result(const Cell& cell) { return cell.over_envelope > (cell.failures ? 1 : kClearlyWrong); }

inline bool is_wrong(const ReplayCell& cell) { return cell.kernel_died || shows_wrong_result(cell); }

/// To its end. One that has not may still hold what it measured before its worker was lost.
inline bool has_run(const ReplayCell& cell) { return cell.status <= CellStatus::mixed; }

/// What an experiment found beside the matrix.
struct ReplayExperiment : Experiment {
  bool wrong_result = false;  // it alone gave an error that rounding does not explain
};

/// What replaying an op case measured: all that its verdict is made from.
struct Replay {
  std::string name;
  std::string op;
  Dtype dtype = Dtype::f32;         // of the first input
  std::vector<std::int64_t> shape;  // of the first input
  std::vector<std::int64_t> output_shape;
  std::string opcase;
  std::string framework;
  std::optional<FailedAssertion> assertion;
  std::vector<std::string> notes;      // what the replay could not honour
  std::optional<Tolerance> tolerance;  // none: the envelope is the bound
  int threads = 1;
  bool generated_inputs = false;  // some input is drawn by opflake's generator
  bool inputs_vary = false;       // the cells' trials drew new inputs
  bool reported_failing = false;  // the case has CI's output

  std::vector<ReplayCell> cells;
  std::vector<ReplayExperiment> experiments;
  double scale = 0;     // greatest magnitude in the reference output
  double envelope = 0;  // greatest absolute error that rounding can cause

  std::optional<Inspection> actual;    // CI's output
  std::optional<Inspection> expected;  // the golden values, against the reference
  std::optional<Inspection> worst;     // the output of the failing cell that is furthest outside the envelope
  std::vector<Spread> actual_spreads;
  std::string lookalike;  // a neighbouring op that does give the wrong `actual` or `expected`
  std::string shrunk;     // a smaller case that still gives a wrong result

  std::vector<Replay> further;  // where the request was a list of cases: those after the first
};

}  // namespace opflake
