#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/analysis/log/measure.hpp"
#include "storage/model/evidence.hpp"

namespace opflake::analysis {

/// What a replay of the same op on made-up inputs measured.
struct Surrogate {
  double envelope = 0;        // the greatest absolute error that rounding can cause
  double scale = 0;           // the greatest magnitude in its output
  bool same_problem = false;  // it had the failed call's own sizes, from oneDNN's description of it
};

enum class Size { rounding, unclear, wrong };

struct Weighing {
  Size size = Size::unclear;
  std::string summary;
  std::vector<std::string> facts;
  std::string pattern;
  std::optional<double> envelope;  // what rounding can do, as an absolute error
  Measure measure;
};

/// Whether rounding explains one comparison's error. Between "it does" and "it cannot" lies a wide "unclear".
Weighing weigh(const Comparison& comparison, const Evidence& evidence, const std::optional<Surrogate>& surrogate);

}  // namespace opflake::analysis
