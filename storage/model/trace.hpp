#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/culprit.hpp"

/// What the plugin measured by tracing the ops of a failed test.
namespace opflake::trace {

constexpr int kVersion = 1;                   // VERSION in the plugin's opflake_trace/subject.py
constexpr std::string_view kNumpy = "numpy";  // stands for the op in an expression of NumPy code

/// What became of the failed comparison in one more run of the test.
struct Recheck {
  bool held = false;
  std::optional<double> error;  // the greatest difference of its sides
  std::string bits;             // of its sides; empty if they were not seen
};

/// A call that stood out, and what came of repairing it.
struct Suspect {
  Culprit call;
  std::optional<Recheck> repaired;
};

/// An op's result, in few enough bytes to compare two machines by.
struct Fingerprint {
  std::string op;
  std::string place;  // "file:line"
  std::string bits;
  std::vector<double> projections;  // on fixed directions; their differences estimate that of the results
  double norm = 0;
};

struct Trace {
  int version = 0;
  std::string problem;  // why it is not whole: a limit, a crash, a framework that cannot be traced
  bool compiled = false;
  std::int64_t ops = 0;                // that were measured
  std::vector<std::string> unchecked;  // ops that have no wider form
  std::vector<Suspect> suspects;
  std::vector<TracePoint> series;

  Recheck failed;                   // the failure itself
  std::optional<Recheck> traced;    // with every op measured
  std::optional<Recheck> untraced;  // only where those two differ
  std::optional<Recheck> together;  // with all suspects repaired at once
  std::optional<Recheck> widened;   // with every op in float64
};

}  // namespace opflake::trace
