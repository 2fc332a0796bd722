#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/analysis/log/measure.hpp"
#include "server/analysis/verdict/claim.hpp"

namespace opflake::analysis {

/// What a replay of the same op on made-up inputs measured.
struct Surrogate {
  double envelope = 0;        // the greatest absolute error that rounding can cause
  double scale = 0;           // the greatest magnitude in its output
  bool same_problem = false;  // it had the failed call's own sizes, from oneDNN's description of it
};

struct Weighing {
  Claim claim;
  std::vector<std::string> facts;
  std::string pattern;
  Measure measure;
};

/// Whether rounding explains one comparison's error. Between "it does" and "it cannot" lies a wide "unexplained".
Weighing weigh(const Comparison& comparison, const Evidence& evidence, const std::optional<Surrogate>& surrogate);

}  // namespace opflake::analysis
