#pragma once

#include <fmt/format.h>

#include "server/analysis/log/weigh.hpp"

namespace opflake::analysis {

constexpr double kFarFromBound = 100;      // times the test's bound
constexpr double kGross = 0.1;             // of the output's scale
constexpr double kHalfPrecision = 0x1p-8;  // of the scale: what f16 or TF32 inside an f32 op can cost

/// One comparison on its way through the rules.
struct Hearing {
  const Comparison& comparison;
  const Evidence& evidence;
  const std::optional<Surrogate>& surrogate;
  const Measure& found;
  Weighing& result;

  template <class... Args>
  bool decide(Size size, fmt::format_string<Args...> summary, Args&&... args) {
    result.size = size;
    result.summary = fmt::format(summary, std::forward<Args>(args)...);
    return true;
  }

  template <class... Args>
  void note(fmt::format_string<Args...> fact, Args&&... args) {
    result.facts.push_back(fmt::format(fact, std::forward<Args>(args)...));
  }

  std::string_view dtype() const { return name_of(found.dtype); }
  bool may_be_narrower() const { return !found.dtype_known || evidence.reduced_precision; }
};

/// Returns true if it decided.
using Rule = bool(Hearing&);

Rule gradient_rule, ulp_rule, bare_figure_rule;
Rule impossible_rule, unmeasured_rule, pattern_rule, integer_rule;
Rule surrogate_rule, rounding_rule, excess_rule;

}  // namespace opflake::analysis
