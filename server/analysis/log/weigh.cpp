#include "server/analysis/log/weigh.hpp"

#include "server/analysis/log/rules.hpp"

namespace opflake::analysis {
namespace {

// The first that decides is the verdict, and the last always does.
constexpr Rule* kRules[] = {impossible_rule, gradient_rule, ulp_rule,       bare_figure_rule, unmeasured_rule,
                            pattern_rule,    integer_rule,  surrogate_rule, rounding_rule,    excess_rule};

}  // namespace

Weighing weigh(const Comparison& comparison, const Evidence& evidence, const std::optional<Surrogate>& surrogate) {
  Weighing result{.measure = measure(comparison, evidence)};
  Hearing hearing{comparison, evidence, surrogate, result.measure, result};
  if (comparison.mismatched && comparison.total)
    hearing.note("{} of {} elements fail.", *comparison.mismatched, *comparison.total);
  for (Rule* rule : kRules) {
    if (rule(hearing)) break;
  }
  return result;
}

}  // namespace opflake::analysis
