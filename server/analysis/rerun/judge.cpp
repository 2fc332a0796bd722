#include "server/analysis/rerun/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "server/analysis/rerun/cells.hpp"
#include "server/analysis/rerun/harm.hpp"
#include "server/analysis/rerun/variation.hpp"

namespace opflake::rerun {
namespace {

/// One failed trial, judged alone.
struct Examined {
  const Trial* trial = nullptr;
  Finding logged;
  Harm harm;
  bool infrastructure = false;
  bool from_text = false;

  bool clears() const {
    return harm.severity == Severity::rounding && trial->noise && trial->noise->complete && !from_text;
  }
  auto gravity() const {
    return std::tuple(!infrastructure, harm.severity, from_text, trial->comparison ? trial->comparison->error : 0);
  }
};

struct Cause {
  Class class_;
  std::string summary;
};

std::string last_line_of(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
  return std::string(text.substr(text.rfind('\n') + 1));
}

Examined examine(const Trial& trial, bool passes_elsewhere, const TextJudge& judge_text) {
  Examined seen{&trial, judge_text(trial)};
  const Verdict& logged = seen.logged.verdict;
  if (trial.noise && !trial.noise->comparisons.empty()) {
    seen.harm = harm_of(*trial.noise);
  } else if (trial.comparison) {
    seen.harm = harm_of(*trial.comparison);
  }
  if (trial.comparison && trial.comparison->indices && passes_elsewhere) {
    seen.harm.severity = Severity::unknown;
    seen.harm.reason += " They may be indices or hashes, which a tie or one rounding can change.";
  }
  if (seen.harm.measured) return seen;
  if (trial.outcome == Outcome::timeout || trial.signal == SIGKILL) {
    seen.infrastructure = true;
    seen.harm.reason = last_line_of(trial.text);
  } else if (logged.class_ != Class::infrastructure && trial.outcome != Outcome::fail) {
    seen.harm = {Severity::crash, true, {}, "It ends with: " + last_line_of(trial.text)};
  } else {
    seen.infrastructure = logged.class_ == Class::infrastructure;
    seen.from_text = true;
    seen.harm = {logged.severity, false, seen.logged.envelope, logged.summary};
  }
  return seen;
}

std::string source_of_repeats(const TestRuns& runs) {
  const Variation alone =
      variation_by(Factor::repeat, runs, [](const Trial& trial) { return trial.setting.threads == 1; });
  if ((alone.trials > 1 && !alone.bits) || runs.has_hint("threads")) return "threads";
  return runs.has_hint("process") ? "process" : "unknown";
}

std::optional<Cause> nondeterminism(const TestRuns& runs, std::string& source) {
  const auto found = [&](std::string name, std::string summary) {
    source = std::move(name);
    return Cause{Class::nondeterministic, std::move(summary)};
  };
  if (const Variation seen = variation_by(Factor::repeat, runs); seen.outcome || seen.failing_bits) {
    const std::string name = source_of_repeats(runs);
    return found(name,
                 fmt::format("With the same seeds its result changes from run to run{}, and {} of {} failed.",
                             name == "threads" ? " with the timing of its threads" : "", seen.failures, seen.trials));
  }
  if (const Variation seen = variation_by(Factor::seed, runs); seen.outcome) {
    return found("inputs", fmt::format("It draws new inputs on each run, and failed in {} of {} trials.", seen.failures,
                                       seen.trials));
  }
  const bool drawn = runs.has_hint("import");
  if (const Variation seen = variation_by(Factor::process, runs); seen.outcome || (seen.failing_bits && !drawn)) {
    return found(drawn ? "inputs" : "process",
                 fmt::format("Its result changes with {}, and {} of {} runs failed.",
                             drawn ? "the inputs drawn at import" : "the process (PYTHONHASHSEED or addresses)",
                             seen.failures, seen.trials));
  }
  return std::nullopt;
}

std::vector<Cause> variations(const TestRuns& runs, std::span<const Cpu> cpus, std::string& source) {
  const auto named = [&](const Setting& setting) {
    const Cpu& cpu = cpus[setting.cpu];
    return fmt::format("{} ({})", cpu.profile, name_of(cpu.machine.isa.value_or(Isa::sse41)));
  };
  std::vector<Cause> causes;
  if (auto cause = nondeterminism(runs, source)) causes.push_back(std::move(*cause));
  if (const auto contrast = cpu_contrast(runs)) {
    causes.push_back({Class::isa_dependent, fmt::format("With the same seeds it fails as {} and passes as {}.",
                                                        named(contrast->failing), named(contrast->passing))});
  }
  if (const auto contrast = backend_contrast(runs)) {
    causes.push_back({Class::backend_dependent, fmt::format("As {} it fails only {} oneDNN.", named(contrast->failing),
                                                            contrast->failing.onednn ? "with" : "without")});
  }
  return causes;
}

std::string summary_of(const Examined& worst) {
  if (worst.from_text || worst.infrastructure) return worst.harm.reason;
  switch (worst.harm.severity) {
    case Severity::rounding:
      return "Rounding explains the error; the bound is too tight.";
    case Severity::wrong_result:
      return "Rounding does not explain the error.";
    case Severity::crash:
      return "The test crashes.";
    default:
      return "The measurements cannot tell rounding from a fault.";
  }
}

void judge_passes(const TestRuns& runs, Finding& finding) {
  Verdict& verdict = finding.verdict;
  const auto ran =
      std::ranges::count_if(runs.trials, [](const Trial& trial) { return trial.outcome == Outcome::pass; });
  const auto cells = std::ranges::count(finding.cells, CellStatus::pass, &Cell::status);
  verdict.class_ = Class::stable;
  verdict.summary = fmt::format("It passed {} trials in {} cells.", ran, cells);
  const int changes = burst_of(runs).outcome_changes;
  if (changes > 0) verdict.evidence.emplace_back("It can fail when it is run again in the same process.");
  if (changes > 1) {
    verdict.class_ = Class::inconclusive;
    verdict.summary =
        "It passes alone, but fails now and then when repeated in one process: a rare race, or shared state.";
    verdict.next_step = "Run it again with a larger --trials.";
  }
}

void note_side_effects(const TestRuns& runs, Finding& finding) {
  for (const Experiment& experiment : finding.experiments) {
    if (!experiment.changes_bits) continue;
    finding.verdict.evidence.push_back(fmt::format("Varying {} changes its {}: {}.", experiment.varied,
                                                   experiment.changes_outcome ? "outcome" : "bits", experiment.detail));
  }
  for (const Cell& cell : finding.cells) {
    if (cell.trials > 0 || cell.backend != Backend::native) continue;
    const char* why = cell.status == CellStatus::unavailable ? "this host cannot stand for it"
                                                             : "it was skipped, or the suite did not start";
    finding.verdict.evidence.push_back(
        fmt::format("It was not run as {} ({}): {}.", cell.host, name_of(cell.isa), why));
  }
  const auto drew_normals = [](const Trial& trial) { return trial.dispatch.starts_with("PyTorch DEFAULT"); };
  if (cpu_contrast(runs) && depends_on_seed(runs) && std::ranges::any_of(runs.trials, drew_normals)) {
    finding.verdict.evidence.emplace_back("Below AVX2, PyTorch draws slightly different normal values from a seed.");
  }
}

}  // namespace

Judgement judge_reruns(const TestRuns& runs, std::span<const Cpu> cpus, const TextJudge& judge_text) {
  Finding finding{.test = runs.test,
                  .verdict = {.basis = Basis::test_rerun},
                  .cells = cells_of(runs, cpus),
                  .cells_from = Basis::test_rerun,
                  .experiments = experiments_of(runs)};
  Verdict& verdict = finding.verdict;
  const bool passes = std::ranges::count(runs.trials, Outcome::pass, &Trial::outcome) > 0;
  std::vector<Examined> failures;
  for (const std::size_t index : telling_failures(runs))
    failures.push_back(examine(runs.trials[index], passes, judge_text));
  if (failures.empty()) {
    judge_passes(runs, finding);
    note_side_effects(runs, finding);
    return {finding};
  }

  const Examined& worst = *std::ranges::max_element(failures, {}, &Examined::gravity);
  std::vector<Cause> causes = variations(runs, cpus, verdict.source);
  if (worst.infrastructure) {
    causes.insert(causes.begin(), {Class::infrastructure, summary_of(worst)});
  } else if (causes.empty() || worst.harm.severity != Severity::unknown) {
    causes.push_back({class_of(worst.harm.severity), summary_of(worst)});
  }
  verdict.class_ = causes.front().class_;
  verdict.summary = causes.front().summary;
  for (const Cause& cause : std::span(causes).subspan(1)) {
    verdict.also.push_back(cause.class_);
    if (cause.class_ < Class::tolerance_marginal) verdict.evidence.push_back(cause.summary);
  }
  verdict.severity = worst.harm.severity;
  verdict.cleared = std::ranges::all_of(failures, &Examined::clears);
  if (worst.harm.reason != verdict.summary) verdict.evidence.push_back(worst.harm.reason);
  const auto crash =
      std::ranges::find(failures, Outcome::crash, [](const Examined& seen) { return seen.trial->outcome; });
  if (crash != failures.end() && worst.trial->outcome != Outcome::crash) {
    verdict.evidence.push_back(
        fmt::format("As {} it also crashes. {}", cpus[crash->trial->setting.cpu].profile, crash->harm.reason));
  }
  // The matrix shows a cause by itself, but the text alone must not look like a measurement of harmlessness.
  if (worst.from_text && (verdict.class_ >= Class::tolerance_marginal || verdict.severity == Severity::rounding)) {
    verdict.basis = Basis::log;
  }
  if (verdict.class_ == Class::inconclusive) verdict.next_step = "Compare each side with a float64 reference.";

  const Trial& trial = *worst.trial;
  finding.error = worst.logged.error;
  finding.op = worst.logged.op;
  finding.excerpt = worst.logged.excerpt;
  finding.signature = worst.logged.signature;
  finding.machine = cpus[trial.setting.cpu].machine;
  if (runs.has_onednn()) finding.machine.onednn = trial.setting.onednn;
  if (worst.from_text) {
    verdict.evidence.insert(verdict.evidence.end(), worst.logged.verdict.evidence.begin(),
                            worst.logged.verdict.evidence.end());
    finding.pattern = worst.logged.pattern;
    finding.advice = worst.logged.advice;
  } else if (trial.comparison) {
    describe_comparison(*trial.comparison, worst.harm, finding);
  }
  note_side_effects(runs, finding);
  return {finding, trial.setting};
}

}  // namespace opflake::rerun
