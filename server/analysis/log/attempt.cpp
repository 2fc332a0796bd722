#include "server/analysis/log/attempt.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "server/analysis/log/advice.hpp"
#include "server/analysis/log/describe.hpp"

namespace opflake::analysis {
namespace {

std::optional<ErrorFigure> figure_of(const Comparison& comparison, const Measure& found) {
  const std::optional<double> value = comparison.error ? comparison.error : found.error;
  if (!value || (!comparison.error && *value == 0)) return std::nullopt;
  return ErrorFigure{*value, comparison.bound, std::string(name_of(comparison.metric))};
}

// Four times the error seen, so that the next run's does not fail again, and never more than rounding can do.
Advice advice_for(const Comparison& comparison, const Weighing& weighing) {
  const Measure& found = weighing.measure;
  const double error = found.error > 0 ? *found.error : found.resolution;
  const auto roomy = [&](double seen) {
    return std::max(std::min(4 * seen, weighing.envelope.value_or(2 * seen)), 1.5 * seen);
  };
  if (comparison.metric == Metric::absolute || comparison.metric == Metric::over_bound) {
    return advise_bound(comparison.framework, std::max(roomy(error), comparison.atol.value_or(0)),
                        comparison.rtol.value_or(0));
  }
  Advice advice = advise_bound(Framework::generic, roomy(std::abs(*comparison.error)), 0);
  advice.snippet = fmt::format("{:g} in place of {:g}{}", advice.atol, comparison.bound.value_or(0),
                               comparison.gradient ? ", or a larger step" : "");
  if (comparison.metric == Metric::relative) std::swap(advice.atol, advice.rtol);
  return advice;
}

std::optional<TensorSample> sample_of(const Comparison& comparison) {
  std::vector<ElementPair> elements = tensor_elements(comparison);
  if (elements.size() < 2) elements = comparison.pairs;
  if (elements.size() < 2) return std::nullopt;
  elements.resize(std::min(elements.size(), TensorSample::kMostElements));
  TensorSample sample;
  for (const auto& [expected, actual] : elements) {
    sample.expected.push_back(expected);
    sample.actual.push_back(actual);
  }
  double whole = 1;
  for (std::int64_t size : comparison.expected.shape) whole *= size;
  sample.shape = whole == elements.size() ? comparison.expected.shape : std::vector<std::int64_t>{std::ssize(elements)};
  return sample;
}

struct Worst {
  const Comparison* comparison = nullptr;
  Weighing weighing;
  std::optional<ErrorFigure> error;
};

// The comparison that rounding explains least decides, and the greatest error is the one reported.
Worst find_worst(const Evidence& evidence, const std::optional<Surrogate>& surrogate) {
  Worst worst;
  for (const Comparison& comparison : evidence.comparisons) {
    Weighing weighing = weigh(comparison, evidence, surrogate);
    // What an elided tensor shows may be far less than its greatest error.
    const bool shown = comparison.error || !weighing.measure.partial || weighing.size == Size::wrong;
    const auto figure = shown ? figure_of(comparison, weighing.measure) : std::nullopt;
    const bool graver = worst.comparison == nullptr || weighing.size > worst.weighing.size;
    const bool comparable = figure && worst.error && figure->metric == worst.error->metric;
    const bool greater = comparable ? exceeds(figure->value, worst.error->value) : figure && (graver || !worst.error);
    if (greater) worst.error = figure;
    if (graver || (greater && weighing.size == worst.weighing.size)) {
      worst.comparison = &comparison;
      worst.weighing = std::move(weighing);
    }
  }
  return worst;
}

// Why figures that rounding explains may not be the whole of the failure, or nothing.
std::string_view reservation(const Evidence& evidence) {
  if (!evidence.exception.empty() || !evidence.unmeasured.empty())
    return "Rounding explains the figures, but the test also failed in another way.";
  if (evidence.shortened)
    return "Rounding explains the figures that were kept, but the output was too long to keep them all.";
  return evidence.unfinished ? "Rounding explains the figures, but the log stops before the test's result." : "";
}

void judge_comparisons(const Evidence& evidence, const std::optional<Surrogate>& surrogate, Finding& finding) {
  const auto [comparison, weighing, error] = find_worst(evidence, surrogate);
  finding.error = error;
  finding.pattern = weighing.pattern;
  finding.envelope = comparison->metric == Metric::over_bound ? std::nullopt : weighing.envelope;
  finding.excerpt = comparison->excerpt;
  finding.tensors = sample_of(*comparison);
  if (weighing.measure.dtype_known) finding.dtype = weighing.measure.dtype;

  Verdict& verdict = finding.verdict;
  verdict.summary = weighing.summary;
  verdict.evidence = weighing.facts;
  if (evidence.comparisons.size() > 1)
    verdict.evidence.push_back(fmt::format("This is the worst of {} failed comparisons.", evidence.comparisons.size()));
  if (weighing.size == Size::unclear) return;
  if (weighing.size == Size::wrong) {
    verdict.class_ = Class::defect;
    verdict.severity = Severity::wrong_result;
  } else if (const std::string_view reserved = reservation(evidence); !reserved.empty()) {
    verdict.evidence.insert(verdict.evidence.begin(), std::exchange(verdict.summary, reserved));
    const std::string& other = evidence.exception.empty() ? evidence.unmeasured : evidence.exception;
    if (!other.empty()) verdict.evidence.push_back(other);
  } else {
    verdict.class_ = Class::tolerance_marginal;
    verdict.severity = Severity::rounding;
    finding.advice = advice_for(*comparison, weighing);
  }
}

Verdict judge_crash(const Sign& sign, const Machine& machine) {
  Verdict verdict{.class_ = Class::defect, .severity = Severity::crash, .evidence = {sign.line}};
  verdict.summary = "The program died of a fatal signal.";
  if (sign.stop != Stop::illegal_instruction) return verdict;
  verdict.class_ = Class::isa_dependent;
  verdict.also = {Class::defect};
  verdict.summary = "The program ran an instruction that this CPU does not have.";
  if (!machine.cpu.empty()) verdict.evidence.push_back("The CPU is " + describe_machine(machine) + ".");
  return verdict;
}

Verdict judge_trouble(const Sign& sign, const Evidence& evidence) {
  const bool doubted = !evidence.doubt.empty() || evidence.shortened;
  Verdict verdict{.class_ = doubted ? Class::inconclusive : Class::infrastructure, .evidence = {sign.line}};
  verdict.summary = fmt::format("The test was stopped by {}, before it compared anything.", name_of(sign.stop));
  if (!evidence.doubt.empty()) verdict.evidence.push_back(evidence.doubt);
  return verdict;
}

// The test could not start: its environment may lack something, or the change may have removed it.
bool is_setup_error(std::string_view exception) {
  return std::ranges::any_of(std::array{"ImportError", "ModuleNotFound", "FileNotFound", "PermissionError", "OSError",
                                        "Timeout", "CalledProcess", "Exception:"},
                             [&](std::string_view type) { return exception.starts_with(type); });
}

Verdict judge_without_figures(std::string_view test, const Evidence& evidence) {
  Verdict verdict;
  if (evidence.exception.empty() || !evidence.unmeasured.empty()) {
    verdict.summary = evidence.unfinished ? "The log stops before the test's result, and does not say why."
                                          : "The test's output gives no figures for this failure.";
    if (!evidence.unmeasured.empty()) verdict.evidence = {evidence.unmeasured};
    return verdict;
  }
  verdict.evidence = {evidence.exception};
  if (test == "(job)" || is_setup_error(evidence.exception)) {
    verdict.summary = "An exception was raised that the environment or the change may have caused.";
    return verdict;
  }
  verdict.class_ = Class::defect;
  verdict.severity = Severity::crash;
  verdict.summary = "The code under test raised an exception.";
  return verdict;
}

}  // namespace

Finding judge_attempt(std::string_view test, const Attempt& attempt, const Evidence& evidence,
                      const std::optional<Surrogate>& surrogate) {
  Finding finding{.op = evidence.op,
                  .dtype = evidence.dtype,
                  .shape = evidence.shape,
                  .machine = attempt.machine,
                  .reproducer = evidence.command};
  Verdict& verdict = finding.verdict;
  if (!evidence.comparisons.empty()) judge_comparisons(evidence, surrogate, finding);
  if (evidence.sign && is_crash(evidence.sign->stop)) {
    // A failed check may abort the program on purpose; but rounding is never excused beside a crash.
    if (verdict.severity != Severity::wrong_result || evidence.sign->stop == Stop::illegal_instruction)
      verdict = judge_crash(*evidence.sign, attempt.machine);
    finding.advice.reset();
  } else if (evidence.sign) {
    verdict = judge_trouble(*evidence.sign, evidence);
  } else if (evidence.comparisons.empty()) {
    verdict = judge_without_figures(test, evidence);
  }
  if (finding.excerpt.empty())
    finding.excerpt = excerpt_of(attempt.text, verdict.evidence.empty() ? "" : verdict.evidence.front());
  if (!evidence.seed.empty()) verdict.evidence.push_back(fmt::format("The run used {}.", evidence.seed));
  return finding;
}

}  // namespace opflake::analysis
