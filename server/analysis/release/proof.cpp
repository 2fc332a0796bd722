#include "server/analysis/release/proof.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace opflake::analysis {
namespace {

using enum WayOut::AdminCall;

std::string subject(const Variant& variant) {
  return (variant.job.empty() ? "The j" : "J") + describe(variant).substr(1);
}

bool is_retired(const Variant& variant, const GateRules& rules) {
  return std::ranges::any_of(rules.retired, [&](const Retirement& retirement) { return retirement.names(variant); });
}

bool is_awaited(const Variant& variant, const GateRules& rules) {
  return !is_retired(variant, rules) && (!rules.required_jobs || std::ranges::count(*rules.required_jobs, variant.job));
}

void demand_deliveries(const GateRules& rules, Gate& gate) {
  for (const Delivery& delivery : rules.deliveries) {
    const std::string results = fmt::format("The results of {} run {}", delivery.provider, delivery.event.run);
    if (delivery.state == DeliveryState::waiting) {
      gate.wait_for(results + " are not fetched yet.", {"Wait: the daemon fetches them once that run has ended."});
    } else if (delivery.state == DeliveryState::failed) {
      gate.block_on(
          fmt::format("{} could not be fetched: {}", results, delivery.error),
          {.text = fmt::format("Fix the cause and retry delivery {}, or have an admin dismiss it.", delivery.id),
           .call = dismiss_delivery,
           .id = delivery.id});
    }
  }
}

// Empty where a failure of the job says it.
std::vector<std::string> gaps_in(const Run& run, const Outcomes& commit) {
  std::vector<std::string> gaps;
  gaps.reserve(run.rejected.size());
  for (const RejectedFile& file : run.rejected)
    gaps.push_back(fmt::format("sent {}, which could not be read: {}", file.file, file.reason));
  if (run.ending == Ending::cut_short) gaps.emplace_back("stopped at a failure, so other tests did not run.");
  if (!gaps.empty()) return gaps;
  if (run.counts.total == 0) return {"sent a report without a test."};
  const bool died = std::ranges::any_of(
      commit.failures(), [&](const Failed& failed) { return failed.run == &run && failed.facts->test == kJob; });
  return {died ? "did not end normally." : "counts failures that its report does not describe."};
}

void demand_complete_runs(const Outcomes& commit, const GateRules& rules, Gate& gate) {
  for (const Run* run : commit.incomplete()) {
    const Variant variant = variant_of(*run);
    const bool begun = run->state == RunState::begun;
    const WayOut again{
        .text = fmt::format("{} the {} again as a later attempt, with all of its legs, until it is complete. Or have "
                            "an admin dismiss run {}.",
                            begun ? "If it has died, run" : "Run", describe(variant), run->id),
        .call = dismiss_run,
        .id = run->id};
    if (!begun) {
      for (const std::string& gap : gaps_in(*run, commit))
        gate.block_on(fmt::format("{} {}", subject(variant), gap), again);
    } else if (is_awaited(variant, rules)) {
      gate.wait_for(subject(variant) + " has begun, and has not reported yet.", again);
    }
  }
}

void demand_job(const Variant& variant, Gate& gate) {
  gate.wait_for(
      subject(variant) + " has not reported any test.",
      {.text = fmt::format("Wait for the {}, or run it. If it was renamed or removed, have an admin retire it.",
                           describe(variant)),
       .call = retire,
       .variant = variant});
}

void demand_configured(const Outcomes& commit, const GateRules& rules, Gate& gate) {
  const std::vector<Run>& runs = commit.results().runs;
  for (const std::string& job : rules.required_jobs.value_or(std::vector<std::string>())) {
    const auto has_reported = [&](const Run& run) {
      return run.job == job && (run.tests.executions > 0 || run.selects);
    };
    if (std::ranges::none_of(runs, has_reported) && !is_retired({.job = job}, rules)) demand_job({.job = job}, gate);
  }
  for (const Isa level : rules.required_isa) {
    if (std::ranges::any_of(runs, [&](const Run& run) { return covers(run.machine, run.tests.executions, level); }))
      continue;
    gate.wait_for(fmt::format("No run at {} has reported any test.", name_of(level)),
                  {fmt::format("Run the tests at {}, or take that level out of required_isa.", name_of(level))});
  }
}

void demand_usual_tests(const Outcomes& commit, const GateRules& rules, Gate& gate) {
  using Kind = Shortfall::Kind;
  std::vector<Shortfall> all = shortfalls(rules.expected, commit, rules.accepted);
  std::ranges::stable_sort(all, {}, &Shortfall::kind);
  for (const auto& [kind, variant, before, after, lost] : all) {
    const std::string job = subject(variant);
    if (kind == Kind::no_report) {
      if (is_awaited(variant, rules)) demand_job(variant, gate);
      continue;
    }
    const WayOut restore{
        .text = fmt::format("Have the {} run all of its tests and legs. If it chooses tests by the change, give it "
                            "--selects. If they were removed on purpose, have an admin accept the smaller suite.",
                            describe(variant)),
        .call = accept};
    if (kind == Kind::too_few_reports) {
      gate.wait_for(fmt::format("{} has sent {} fewer reports than usual, with {} of its usual {} tests.", job, lost,
                                after, before),
                    restore);
      continue;
    }
    std::string problem =
        kind == Kind::cut
            ? fmt::format("{} ends with a failure, which may be why {} of its tests did not run.", job, lost)
            : fmt::format("{} did not run {} of its usual {} tests.", job, lost, before);
    // They may have moved to a job that has yet to report.
    gate.waiting.empty() ? gate.block_on(std::move(problem), restore) : gate.wait_for(std::move(problem), restore);
  }

  SuiteRuns expected = rules.expected.suites;
  std::erase_if(expected, [&](const auto& suite) {
    const Variant variant = as_named_in(commit, suite.first, rules.expected.suites);
    return !commit.suites().contains(variant) &&
           !(rules.expected.required.contains(variant) && is_awaited(variant, rules));
  });
  gate.not_run = tests_not_run(expected, commit);
}

}  // namespace

void demand_proof(const Outcomes& commit, const GateRules& rules, Gate& gate) {
  const std::vector<Run>& runs = commit.results().runs;
  demand_deliveries(rules, gate);
  if (runs.empty()) {
    gate.wait_for("No run has been uploaded for this commit.",
                  {"Run its tests with opflake run, and check that they name this commit and project."});
  }
  demand_complete_runs(commit, rules, gate);
  demand_configured(commit, rules, gate);
  demand_usual_tests(commit, rules, gate);
  const bool executed = std::ranges::any_of(runs, [](const Run& run) { return run.tests.executions > 0; });
  if (gate.waiting.empty() && !executed) gate.block_on("No test was executed.", {"Run a job that executes tests."});
}

}  // namespace opflake::analysis
