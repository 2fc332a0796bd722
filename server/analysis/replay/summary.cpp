#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "server/analysis/replay/wording.hpp"

namespace opflake::analysis {
namespace {

std::string describe_harm(const Replay& replay, const ReplayDiagnosis& diagnosis) {
  if (diagnosis.crashed) return "the kernel crashes";
  if (!diagnosis.anything_wrong()) return "rounding explains the whole error";
  const double reach = diagnosis.wrong.empty()
                           ? 0
                           : std::ranges::max(diagnosis.wrong, {}, &Cell::over_envelope)->over_envelope.value_or(0);
  return reach > 1 && std::isfinite(reach) && !is_integer(replay.dtype)
             ? fmt::format("the error is {:.3g} times what rounding can cause", reach)
             : "rounding does not explain the error";
}

std::string describe_defect(const Replay& replay, const ReplayDiagnosis& diagnosis) {
  const std::string instead = replay.lookalike.empty() ? "" : ", and matches " + replay.lookalike;
  if (diagnosis.actual_wrong) {
    return fmt::format("CI's output is wrong: it is outside the rounding envelope in {} of {} elements{}.",
                       replay.actual->outside, replay.actual->elements, instead);
  }
  if (diagnosis.golden_wrong) {
    return fmt::format("The expected tensor is wrong: it is outside the rounding envelope in {} of {} elements{}.",
                       replay.expected->outside, replay.expected->elements, instead);
  }
  if (diagnosis.wrong.empty()) return diagnosis.wrong_experiment->detail;
  return fmt::format("With {}, {}.", name_cells(diagnosis.wrong, replay), describe_harm(replay, diagnosis));
}

std::string describe_doubt(const Replay& replay, const ReplayDiagnosis& diagnosis) {
  if (diagnosis.of_variant) {
    return fmt::format("{} outside the rounding envelope, but inside that of {}, which may be a choice or a fault.",
                       replay.actual && replay.actual->outside ? "CI's output is" : "The golden values are",
                       diagnosis.of_variant->variant);
  }
  if (replay.actual && diagnosis.failing.empty())
    return "CI reported a failure, but its output is inside both the case's bound and the rounding envelope.";
  if (replay.reported_failing && !replay.actual) return "CI reported a failure, but its output could not be judged.";
  return fmt::format("Only {} of {} cells ran, and the others are needed for a verdict.", diagnosis.ran.size(),
                     replay.cells.size());
}

std::string describe_variation(const Replay& replay, const std::string& source) {
  if (source == "inputs") return "Whether it passes depends on the random inputs";
  if (source != "threads") return "The same inputs give a different output from run to run";
  return fmt::format("With {} threads the same inputs give a different output from run to run", replay.threads);
}

}  // namespace

std::string summary_of(const Replay& replay, const ReplayDiagnosis& diagnosis, const Finding& finding) {
  const std::string harm = describe_harm(replay, diagnosis);
  switch (finding.verdict.class_) {
    case Class::nondeterministic:
      return fmt::format("{}, and {}.", describe_variation(replay, finding.verdict.source), harm);
    case Class::isa_dependent:
    case Class::backend_dependent:
      return fmt::format("On the same inputs it fails only with {}, and {}.", name_cells(diagnosis.blamed, replay),
                         harm);
    case Class::tolerance_marginal:
      return fmt::format(
          "The bound is too tight: rounding alone explains the error of {:.3g}, and can cause up to {:.3g}.",
          finding.error->value, replay.envelope);
    case Class::defect:
      return describe_defect(replay, diagnosis);
    case Class::stable:
      return fmt::format("It passes in all {} cells that ran, using at most {:.2g} of its bound.", diagnosis.ran.size(),
                         *std::ranges::max(diagnosis.ran, {}, &Cell::over_bound)->over_bound);
    default:
      return describe_doubt(replay, diagnosis);
  }
}

}  // namespace opflake::analysis
