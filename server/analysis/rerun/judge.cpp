#include "server/analysis/rerun/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "server/analysis/rerun/cells.hpp"
#include "server/analysis/rerun/measured.hpp"
#include "server/analysis/rerun/variation.hpp"
#include "server/analysis/trace/claims.hpp"
#include "server/analysis/verdict/decide.hpp"

namespace opflake::rerun {
namespace {

using analysis::Claim;
using analysis::Claims;
using analysis::Shows;

/// One failed trial, judged alone.
struct JudgedTrial {
  const Trial* trial = nullptr;
  Noise noise;
  Finding logged;
  Claims claims;
  Verdict alone;

  auto gravity() const {
    return std::tuple(alone.class_ != Class::infrastructure, alone.severity, !alone.cleared,
                      trial->comparison ? trial->comparison->error : 0);
  }
};

std::string last_line_of(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
  return std::string(text.substr(text.rfind('\n') + 1));
}

Claim unmeasured_claim(const Trial& trial, const Verdict& logged, int failure) {
  if (trial.outcome == Outcome::timeout || trial.signal == SIGKILL)
    return {Shows::infrastructure, Basis::test_rerun, last_line_of(trial.text), failure};
  if (logged.class_ != Class::infrastructure && trial.outcome != Outcome::fail)
    return {Shows::crash, Basis::test_rerun, "The test crashes. It ends with: " + last_line_of(trial.text), failure};
  return {analysis::claims_of(logged).back().shows, Basis::log, logged.summary, failure};
}

JudgedTrial examine(const Trial& trial, int failure, bool passes_elsewhere, const TextJudge& judge_text) {
  JudgedTrial seen{&trial, measurement_of(trial), judge_text(trial)};
  seen.claims = claims_of(seen.noise, failure);
  if (seen.claims.empty()) {
    seen.claims = {unmeasured_claim(trial, seen.logged.verdict, failure)};
  } else if (trial.comparison && trial.comparison->indices && passes_elsewhere) {
    seen.claims.front().shows = Shows::doubt;
    seen.claims.front().sentence += " They may be indices or hashes, which a tie or one rounding can change.";
  }
  seen.alone = analysis::decide(seen.claims);
  return seen;
}

std::string source_of_repeats(const TestRuns& runs) {
  const WhatVaries alone =
      variation_by(Factor::repeat, runs, [](const Trial& trial) { return trial.setting.threads == 1; });
  if ((alone.trials > 1 && !alone.bits) || runs.has_hint(Hint::threads)) return "threads";
  return runs.has_hint(Hint::process) ? "process" : "unknown";
}

std::optional<Claim> nondeterminism(const TestRuns& runs) {
  const auto found = [](std::string source, std::string sentence) {
    return Claim{Shows::varies, Basis::test_rerun, std::move(sentence), 0, std::move(source)};
  };
  if (const WhatVaries seen = variation_by(Factor::repeat, runs); seen.outcome || seen.failing_bits) {
    const std::string name = source_of_repeats(runs);
    return found(name,
                 fmt::format("With the same seeds its result changes from run to run{}, and {} of {} failed.",
                             name == "threads" ? " with the timing of its threads" : "", seen.failures, seen.trials));
  }
  if (const WhatVaries seen = variation_by(Factor::seed, runs); seen.outcome) {
    return found("inputs", fmt::format("It draws new inputs on each run, and failed in {} of {} trials.", seen.failures,
                                       seen.trials));
  }
  const bool drawn = runs.has_hint(Hint::draws_at_import);
  if (const WhatVaries seen = variation_by(Factor::process, runs); seen.outcome || (seen.failing_bits && !drawn)) {
    return found(drawn ? "inputs" : "process",
                 fmt::format("Its result changes with {}, and {} of {} runs failed.",
                             drawn ? "the inputs drawn at import" : "the process (PYTHONHASHSEED or addresses)",
                             seen.failures, seen.trials));
  }
  return std::nullopt;
}

Claims variations(const TestRuns& runs, std::span<const Cpu> cpus) {
  const auto named = [&](const Setting& setting) {
    const Cpu& cpu = cpus[setting.cpu];
    return fmt::format("{} ({})", cpu.profile, name_of(cpu.machine.isa.value()));
  };
  Claims causes;
  if (auto cause = nondeterminism(runs)) causes.push_back(std::move(*cause));
  if (const auto contrast = cpu_contrast(runs)) {
    causes.push_back({Shows::follows_isa, Basis::test_rerun,
                      fmt::format("With the same seeds it fails as {} and passes as {}.", named(contrast->failing),
                                  named(contrast->passing))});
  }
  if (const auto contrast = backend_contrast(runs)) {
    causes.push_back({Shows::follows_backend, Basis::test_rerun,
                      fmt::format("As {} it fails only {} oneDNN.", named(contrast->failing),
                                  contrast->failing.onednn ? "with" : "without")});
  }
  return causes;
}

void judge_passes(const TestRuns& runs, Finding& finding) {
  const int changes = burst_of(runs).outcome_changes;
  const auto ran = std::ranges::count(runs.trials, Outcome::pass, &Trial::outcome);
  const auto cells = std::ranges::count(finding.cells, CellStatus::pass, &Cell::status);
  Claims claims{{Shows::passes, Basis::test_rerun, fmt::format("It passed {} trials in {} cells.", ran, cells)}};
  if (changes == 1) finding.verdict.evidence.emplace_back("It can fail when it is run again in the same process.");
  if (changes > 1) {
    claims.push_back(
        {Shows::doubt, Basis::test_rerun,
         "It passes alone, but fails now and then when repeated in one process: a rare race, or shared state."});
    finding.verdict.next_step = "Run it again with a larger --trials.";
  }
  analysis::decide_into(finding, claims);
}

// What the test still failed under the advised bound is a failure too.
void hear_of_advice(const TestRuns& runs, int failure, Claims& claims) {
  for (const Trial& trial : runs.trials) {
    if (trial.with_advice) std::ranges::move(claims_of(*trial.with_advice, failure++), std::back_inserter(claims));
  }
}

void advise(const TestRuns& runs, Finding& finding) {
  finding.advice = advice_for(runs);
  int passes = 0, tries = 0;
  for (const Trial& trial : runs.trials) {
    tries += trial.with_advice.has_value();
    passes += trial.with_advice && trial.with_advice->comparisons.empty() && trial.with_advice->problem.empty();
  }
  if (tries > 0 && passes == tries)
    finding.verdict.evidence.emplace_back("The test was run again with the advised bound, and passed.");
}

void note_side_effects(const TestRuns& runs, Finding& finding) {
  for (const Experiment& experiment : finding.experiments) {
    if (!experiment.changes_bits) continue;
    finding.verdict.evidence.push_back(fmt::format("Varying {} changes its {}: {}.", experiment.varied,
                                                   experiment.changes_outcome ? "outcome" : "bits", experiment.detail));
  }
  for (const Cell& cell : finding.cells) {
    if (cell.trials > 0 || cell.backend != Backend::native) continue;
    const char* why = cell.status != CellStatus::unavailable ? "it was skipped, or the suite did not start"
                      : cell.method.empty()                  ? "this host cannot run as that CPU"
                                                             : "the experiments ended first";
    finding.verdict.evidence.push_back(
        fmt::format("It was not run as {} ({}): {}.", cell.host, name_of(cell.isa), why));
  }
  if (cpu_contrast(runs) && depends_on_seed(runs) && runs.has_hint(Hint::scalar_normals)) {
    finding.verdict.evidence.emplace_back("Below AVX2, PyTorch draws slightly different normal values from a seed.");
  }
}

}  // namespace

JudgedTest judge_reruns(const TestRuns& runs, std::span<const Cpu> cpus, const TextJudge& judge_text) {
  Finding finding{.test = runs.test,
                  .cells = cells_of(runs, cpus),
                  .cells_from = Basis::test_rerun,
                  .experiments = experiments_of(runs)};
  Verdict& verdict = finding.verdict;
  const bool passes = std::ranges::count(runs.trials, Outcome::pass, &Trial::outcome) > 0;
  std::vector<JudgedTrial> failures;
  for (const std::size_t index : telling_failures(runs))
    failures.push_back(examine(runs.trials[index], std::ssize(failures), passes, judge_text));
  if (failures.empty()) {
    judge_passes(runs, finding);
    note_side_effects(runs, finding);
    return {finding};
  }

  const JudgedTrial& worst = *std::ranges::max_element(failures, {}, &JudgedTrial::gravity);
  Claims claims = variations(runs, cpus);
  for (const JudgedTrial& failure : failures) {
    for (const Claim& claim : failure.claims) {
      claims.push_back(claim);
      if (&failure != &worst) claims.back().sentence.clear();
    }
  }
  hear_of_advice(runs, std::ssize(failures), claims);
  analysis::decide_into(finding, claims);
  const auto crash =
      std::ranges::find(failures, Outcome::crash, [](const JudgedTrial& seen) { return seen.trial->outcome; });
  if (crash != failures.end() && worst.trial->outcome != Outcome::crash) {
    verdict.evidence.push_back(fmt::format("As {} it also crashes. It ends with: {}",
                                           cpus[crash->trial->setting.cpu].profile, last_line_of(crash->trial->text)));
  }
  if (verdict.class_ == Class::inconclusive) verdict.next_step = "Compare each side with a float64 reference.";

  const Trial& trial = *worst.trial;
  finding.error = worst.logged.error;
  finding.op = worst.logged.op;
  finding.excerpt = worst.logged.excerpt;
  finding.signature = worst.logged.signature;
  finding.machine = cpus[trial.setting.cpu].machine;
  if (runs.has_onednn()) finding.machine.onednn = trial.setting.onednn;
  if (worst.alone.basis == Basis::log) {
    std::ranges::copy(worst.logged.verdict.evidence, std::back_inserter(verdict.evidence));
    finding.pattern = worst.logged.pattern;
    if (verdict.severity == Severity::rounding) finding.advice = worst.logged.advice;
  }
  describe_measurement(worst.noise, finding);
  std::vector<const trace::Trace*> traces;
  for (const JudgedTrial& failure : failures) {
    if (failure.noise.trace) traces.push_back(&*failure.noise.trace);
  }
  trace::show_traces(traces, finding);
  if (verdict.cleared) advise(runs, finding);
  note_side_effects(runs, finding);
  return {finding, trial.setting};
}

}  // namespace opflake::rerun
