#include "server/analysis/log/attempt.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/analysis/log/advice.hpp"
#include "server/analysis/log/describe.hpp"
#include "server/analysis/log/parameters.hpp"

namespace opflake::analysis {
namespace {

// What an elided tensor shows may be far less than its greatest error.
std::optional<ErrorFigure> figure_of(const Comparison& comparison, const Weighing& weighing) {
  const Measure& found = weighing.measure;
  const bool telling = found.shown_error && found.shown_error != 0 &&
                       (std::isfinite(found.error.high) || weighing.claim.shows >= Shows::looks_wrong);
  if (!comparison.error && !telling) return std::nullopt;
  return ErrorFigure{comparison.error ? *comparison.error : *found.shown_error, comparison.bound,
                     std::string(name_of(comparison.metric))};
}

Advice advice_for(const Comparison& comparison, const Measure& found) {
  // Never much more than rounding can do.
  const double room = std::clamp(found.roundoff.low * found.scale.low / found.error.high, log_parameters::kBareMiss,
                                 log_parameters::kAdvisedRoom);
  if (comparison.metric == Metric::absolute || comparison.metric == Metric::over_bound)
    return advise_bound(comparison.framework, std::max(room * found.error.high, comparison.atol.value_or(0)),
                        comparison.rtol.value_or(0));
  Advice advice = advise_bound(Framework::generic, room * std::abs(*comparison.error), 0);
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

// Why figures that rounding explains may not be the whole of the failure, or nothing.
std::string_view reservation(const Evidence& evidence) {
  if (!evidence.exception.empty() || !evidence.unmeasured.empty()) return "the test also failed in another way";
  if (evidence.shortened) return "the output was too long to keep them all";
  return evidence.unfinished ? "the log stops before the test's result" : "";
}

// The comparison that rounding explains least decides, and the greatest error is the one reported.
Claim judge_comparisons(const Evidence& evidence, const std::optional<Surrogate>& surrogate, Finding& finding) {
  const Comparison* worst = nullptr;
  Weighing decisive;
  for (const Comparison& comparison : evidence.comparisons) {
    Weighing weighing = weigh(comparison, evidence, surrogate);
    const std::optional<ErrorFigure> figure = figure_of(comparison, weighing);
    const int lead = worst == nullptr ? 1 : gravity(weighing.claim) - gravity(decisive.claim);
    const bool comparable = figure && finding.error && figure->metric == finding.error->metric;
    const bool greater =
        comparable ? exceeds(figure->value, finding.error->value) : figure && (lead > 0 || !finding.error);
    if (greater) finding.error = figure;
    if (lead > 0 || (greater && lead == 0)) std::tie(worst, decisive) = std::pair(&comparison, std::move(weighing));
  }
  const Measure& found = decisive.measure;
  finding.pattern = decisive.pattern;
  const double envelope = found.roundoff.low * found.scale.low;
  if (worst->metric == Metric::absolute && envelope > 0 && std::isfinite(envelope)) finding.envelope = envelope;
  finding.excerpt = worst->excerpt;
  finding.tensors = sample_of(*worst);
  if (found.dtype_known) finding.dtype = found.dtype;
  std::vector<std::string>& facts = finding.verdict.evidence = std::move(decisive.facts);
  if (evidence.comparisons.size() > 1)
    facts.push_back(fmt::format("This is the worst of {} failed comparisons.", evidence.comparisons.size()));
  if (decisive.claim.shows != Shows::looks_like_rounding) return decisive.claim;
  const std::string_view reserved = reservation(evidence);
  if (reserved.empty()) {
    finding.advice = advice_for(*worst, found);
    return decisive.claim;
  }
  facts.insert(facts.begin(), decisive.claim.sentence);
  if (const std::string& other = evidence.exception.empty() ? evidence.unmeasured : evidence.exception; !other.empty())
    facts.push_back(other);
  return {.sentence = fmt::format("Rounding explains the figures, but {}.", reserved)};
}

Claim judge_sign(const Sign& sign, const Evidence& evidence) {
  if (is_crash(sign.stop))
    return {.shows = Shows::crash, .sentence = fmt::format("The program died of {}.", name_of(sign.stop))};
  return {.shows = evidence.doubt.empty() && !evidence.shortened ? Shows::infrastructure : Shows::unexplained,
          .sentence = fmt::format("The test was stopped by {}, before it compared anything.", name_of(sign.stop))};
}

Claim judge_without_figures(std::string_view test, const Evidence& evidence) {
  if (test == kJob && evidence.exception.empty())
    return {.sentence = "The run is not complete, or it failed outside its tests."};
  if (evidence.exception.empty() || !evidence.unmeasured.empty()) {
    return {.sentence = evidence.unfinished ? "The log stops before the test's result, and does not say why."
                                            : "The test failed, and opflake found no error or bound in its output."};
  }
  // The test could not start: its environment may lack something, or the change may have removed it.
  const std::string_view type = std::string_view(evidence.exception).substr(0, evidence.exception.find(':'));
  const bool setup =
      type == "Exception" ||
      std::ranges::any_of(std::array{"ImportError", "ModuleNotFound", "FileNotFound", "PermissionError", "OSError",
                                     "Timeout", "CalledProcess", "DeadlineExceeded"},
                          [&](std::string_view name) { return type.find(name) != std::string_view::npos; });
  if (test == kJob || setup)
    return {.sentence = "An exception was raised that the environment or the change may have caused."};
  return {.shows = Shows::crash, .sentence = "The code under test raised an exception."};
}

}  // namespace

JudgedAttempt judge_attempt(std::string_view test, const Attempt& attempt, const Evidence& evidence,
                            const std::optional<Surrogate>& surrogate) {
  Finding finding{.op = evidence.op,
                  .dtype = evidence.dtype,
                  .shape = evidence.shape,
                  .machine = attempt.machine,
                  .reproducer = evidence.command};
  std::vector<std::string>& facts = finding.verdict.evidence;
  const bool measured = !evidence.comparisons.empty();
  Claim harm = measured ? judge_comparisons(evidence, surrogate, finding) : judge_without_figures(test, evidence);
  // A failed check may abort the program on purpose; but rounding is never excused beside a crash.
  if (evidence.sign && (!measured || harm.shows < Shows::looks_wrong)) {
    harm = judge_sign(*evidence.sign, evidence);
    facts = {evidence.sign->line};
    if (!evidence.doubt.empty()) facts.push_back(evidence.doubt);
  } else if (!measured) {
    facts = evidence.quotes;
    const std::string& complaint = evidence.unmeasured.empty() ? evidence.exception : evidence.unmeasured;
    if (!complaint.empty()) facts.insert(facts.begin(), complaint);
  }
  if (finding.excerpt.empty()) finding.excerpt = excerpt_of(attempt.text, facts.empty() ? "" : facts.front());
  if (!evidence.seed.empty()) facts.push_back(fmt::format("The run used {}.", evidence.seed));
  const bool silent = !measured && !evidence.sign && reservation(evidence).empty();
  return {std::move(finding), std::move(harm), silent};
}

}  // namespace opflake::analysis
