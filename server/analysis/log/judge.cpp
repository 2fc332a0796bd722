#include "server/analysis/log/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "server/analysis/log/advice.hpp"
#include "server/analysis/log/describe.hpp"

namespace opflake::analysis {
namespace {

bool exceeds(double a, double b) { return std::isnan(a) ? !std::isnan(b) : std::abs(a) > std::abs(b); }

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

void show_tensors(const Comparison& comparison, Finding& finding) {
  const std::size_t shown =
      std::min({comparison.expected.values.size(), comparison.actual.values.size(), TensorSample::kMostElements});
  TensorSample sample;
  for (std::size_t i = 0; i < (shown > 1 ? shown : std::min(comparison.pairs.size(), TensorSample::kMostElements));
       ++i) {
    sample.expected.push_back(shown > 1 ? comparison.expected.values[i] : comparison.pairs[i].expected);
    sample.actual.push_back(shown > 1 ? comparison.actual.values[i] : comparison.pairs[i].actual);
  }
  if (sample.actual.size() < 2) return;
  double elements = 1;
  for (std::int64_t size : comparison.expected.shape) elements *= size;
  sample.shape = elements == sample.actual.size() ? comparison.expected.shape
                                                  : std::vector<std::int64_t>{std::ssize(sample.actual)};
  finding.tensors = std::move(sample);
}

// The comparison that rounding explains least decides, and the greatest error is the one reported.
void judge_comparisons(const Evidence& evidence, const std::optional<Surrogate>& surrogate, Finding& finding) {
  const Comparison* deciding = nullptr;
  Weighing worst;
  for (const Comparison& comparison : evidence.comparisons) {
    Weighing weighing = weigh(comparison, evidence, surrogate);
    // What an elided tensor shows may be far less than its greatest error.
    const bool shown = comparison.error || !weighing.measure.partial || weighing.size == Size::wrong;
    const auto figure = shown ? figure_of(comparison, weighing.measure) : std::nullopt;
    const bool graver = deciding == nullptr || weighing.size > worst.size;
    const bool greater =
        figure && (!finding.error ||
                   (figure->metric == finding.error->metric ? exceeds(figure->value, finding.error->value) : graver));
    if (greater) finding.error = figure;
    if (graver || (greater && weighing.size == worst.size)) {
      deciding = &comparison;
      worst = std::move(weighing);
    }
  }
  Verdict& verdict = finding.verdict;
  verdict.summary = worst.summary;
  verdict.evidence = worst.facts;
  if (evidence.comparisons.size() > 1)
    verdict.evidence.push_back(fmt::format("This is the worst of {} failed comparisons.", evidence.comparisons.size()));
  finding.pattern = worst.pattern;
  finding.envelope = deciding->metric == Metric::over_bound ? std::nullopt : worst.envelope;
  finding.excerpt = deciding->excerpt;
  if (worst.measure.dtype_known) finding.dtype = worst.measure.dtype;
  show_tensors(*deciding, finding);

  const std::string& other = evidence.exception.empty() ? evidence.unmeasured : evidence.exception;
  if (worst.size == Size::wrong) {
    verdict.class_ = Class::defect;
    verdict.severity = Severity::wrong_result;
  } else if (worst.size == Size::rounding && (evidence.shortened || evidence.unfinished || !other.empty())) {
    verdict.evidence.insert(verdict.evidence.begin(), verdict.summary);
    verdict.summary =
        !other.empty() ? "Rounding explains the figures, but the test also failed in another way."
        : evidence.shortened
            ? "Rounding explains the figures that were kept, but the output was too long to keep them all."
            : "Rounding explains the figures, but the log stops before the test's result.";
    if (!other.empty()) verdict.evidence.push_back(other);
  } else if (worst.size == Size::rounding) {
    verdict.class_ = Class::tolerance_marginal;
    verdict.severity = Severity::rounding;
    finding.advice = advice_for(*deciding, worst);
  }
}

void judge_crash(const Sign& sign, const Machine& machine, Verdict& verdict) {
  const bool illegal = sign.stop == Stop::illegal_instruction;
  verdict = {
      .class_ = illegal ? Class::isa_dependent : Class::defect, .severity = Severity::crash, .evidence = {sign.line}};
  verdict.summary =
      illegal ? "The program ran an instruction that this CPU does not have." : "The program died of a fatal signal.";
  if (!illegal) return;
  verdict.also = {Class::defect};
  if (!machine.cpu.empty()) verdict.evidence.push_back("The CPU is " + describe_machine(machine) + ".");
}

// The test could not start: its environment may lack something, or the change may have removed it.
bool is_setup_error(std::string_view exception) {
  return std::ranges::any_of(std::array{"ImportError", "ModuleNotFound", "FileNotFound", "PermissionError", "OSError",
                                        "Timeout", "CalledProcess", "Exception:"},
                             [&](std::string_view type) { return exception.starts_with(type); });
}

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
      judge_crash(*evidence.sign, attempt.machine, verdict);
    finding.advice.reset();
  } else if (evidence.sign) {
    const bool doubted = !evidence.doubt.empty() || evidence.shortened;
    verdict.class_ = doubted ? Class::inconclusive : Class::infrastructure;
    verdict.summary =
        fmt::format("The test was stopped by {}, before it compared anything.", name_of(evidence.sign->stop));
    verdict.evidence = {evidence.sign->line};
    if (!evidence.doubt.empty()) verdict.evidence.push_back(evidence.doubt);
  } else if (evidence.comparisons.empty() && !evidence.exception.empty() && evidence.unmeasured.empty()) {
    const bool setup = test == "(job)" || is_setup_error(evidence.exception);
    verdict = {.class_ = setup ? Class::inconclusive : Class::defect,
               .severity = setup ? Severity::unknown : Severity::crash,
               .evidence = {evidence.exception}};
    verdict.summary = setup ? "An exception was raised that the environment or the change may have caused."
                            : "The code under test raised an exception.";
  } else if (evidence.comparisons.empty()) {
    verdict.summary = evidence.unfinished ? "The log stops before the test's result, and does not say why."
                                          : "The log gives no figures for this failure.";
    if (!evidence.unmeasured.empty()) verdict.evidence = {evidence.unmeasured};
  }
  if (finding.excerpt.empty())
    finding.excerpt = excerpt_of(attempt.text, verdict.evidence.empty() ? "" : verdict.evidence.front());
  if (!evidence.seed.empty()) verdict.evidence.push_back(fmt::format("The run used {}.", evidence.seed));
  return finding;
}

// Which of a test's attempts speaks for it. One that printed nothing, such as an early retry, gives way to any other.
int gravity(const Finding& finding, const Evidence& evidence) {
  if (finding.verdict.severity == Severity::wrong_result) return 5;
  if (finding.verdict.severity == Severity::crash) return 4;
  if (finding.verdict.severity == Severity::rounding) return 2;
  if (finding.verdict.class_ == Class::infrastructure) return 1;
  const bool silent = evidence.comparisons.empty() && evidence.unmeasured.empty() && evidence.exception.empty() &&
                      !evidence.unfinished && !evidence.shortened && !evidence.sign;
  return silent ? 0 : 3;
}

// The class that the attempts' outcomes give stands before the one that the error's size gave.
void lead_with(Class cause, std::string summary, Verdict& verdict) {
  if (verdict.class_ == cause || verdict.class_ == Class::infrastructure)
    return verdict.evidence.push_back(std::move(summary));
  if (verdict.class_ != Class::inconclusive) verdict.also.insert(verdict.also.begin(), verdict.class_);
  verdict.class_ = cause;
  verdict.evidence.insert(verdict.evidence.begin(), std::exchange(verdict.summary, std::move(summary)));
}

void compare_attempts(const Failure& failure, Finding& finding) {
  const Attempt* pass = nullptr;
  bool varies = false;
  bool by_backend = true;
  bool by_isa = true;
  for (const Attempt& passed : failure.attempts) {
    for (const Attempt& failed : passed.passed ? std::span(failure.attempts) : std::span<const Attempt>()) {
      if (failed.passed) continue;
      const Machine& a = passed.machine;
      const Machine& b = failed.machine;
      pass = &passed;
      varies |= same_settings(a, b);
      by_backend &= a.onednn != b.onednn || a.onednn_version != b.onednn_version;
      by_isa &= a.isa != b.isa || a.cap != b.cap || a.cpu != b.cpu;
    }
  }
  if (pass == nullptr) return;
  Verdict& verdict = finding.verdict;
  const std::string contrast = fmt::format("It fails with {} and passes with {}.", describe_machine(finding.machine),
                                           describe_machine(pass->machine));
  if (varies) {
    const auto passes = std::ranges::count_if(failure.attempts, &Attempt::passed);
    lead_with(Class::nondeterministic,
              fmt::format("It passed {} of {} attempts, with no change of settings that the log shows.", passes,
                          failure.attempts.size()),
              verdict);

    return;
  }
  if (by_backend) lead_with(Class::backend_dependent, contrast, verdict);
  if (by_isa || !by_backend) lead_with(Class::isa_dependent, contrast, verdict);
}

}  // namespace

Finding judge_log(const Failure& failure, std::span<const Evidence> evidence,
                  const std::optional<Surrogate>& surrogate) {
  Finding finding;
  const Evidence* deciding = nullptr;
  bool figures_vary = false;
  for (std::size_t i = 0; i < failure.attempts.size(); ++i) {
    if (failure.attempts[i].passed) continue;
    Finding candidate = judge_attempt(failure.test, failure.attempts[i], evidence[i], surrogate);
    const int lead = deciding == nullptr ? 1 : gravity(candidate, evidence[i]) - gravity(finding, *deciding);
    if (deciding != nullptr && finding.error && candidate.error &&
        exceeds(distance(finding.error->value, candidate.error->value), 0)) {
      figures_vary |= !evidence[i].seed.empty() && evidence[i].seed == deciding->seed &&
                      same_settings(finding.machine, candidate.machine);
    }
    if (lead < 0 ||
        (lead == 0 && finding.error && !(candidate.error && exceeds(candidate.error->value, finding.error->value))))
      continue;
    finding = std::move(candidate);
    deciding = &evidence[i];
  }
  finding.test = failure.test;
  if (deciding == nullptr) {
    finding.verdict.summary = "No attempt of this test failed.";
    return finding;
  }
  finding.signature = signature_of(finding, *deciding);
  compare_attempts(failure, finding);
  if (figures_vary)
    lead_with(Class::nondeterministic, "Its error changes from run to run on one seed.", finding.verdict);
  if (deciding->repeats)
    lead_with(Class::nondeterministic,
              fmt::format("The same computation passed {} times in a loop before it failed.", *deciding->repeats),
              finding.verdict);
  if (finding.verdict.class_ == Class::nondeterministic) finding.verdict.source = "unknown";
  finding.verdict.next_step = next_step(failure, *deciding, finding);
  return finding;
}

}  // namespace opflake::analysis
