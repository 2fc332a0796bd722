#include "server/rerun/suite_failure.hpp"

#include <fmt/format.h>

#include "server/analysis/rerun/measured.hpp"
#include "server/analysis/rerun/variation.hpp"
#include "server/analysis/verdict/decide.hpp"
#include "server/rerun/workspace.hpp"

namespace opflake::rerun {
namespace {

using analysis::Claim;
using analysis::Claims;
using analysis::Shows;

constexpr std::size_t kMostTestsInAReproducer = 20;

bool is_same_failure(const Trial& one, const Trial& other) {
  if (one.outcome != other.outcome || one.comparison.has_value() != other.comparison.has_value()) return false;
  return !one.comparison || one.comparison->bits == other.comparison->bits;
}

std::optional<Finding> failure_alone(const RerunRequest& request, const ExploredTest& test) {
  if (!fails_alone(test.runs)) return std::nullopt;
  return finding_of(request, test);
}

bool accounts_for(const Finding& alone, const TestRuns& runs, const Trial& in_suite) {
  // A race gives other bits each time, so there the size of the error has to do.
  const WhatVaries repeats = variation_by(Factor::repeat, runs);
  const bool racy = repeats.outcome || repeats.failing_bits;
  if (racy && (!alone.verdict.cleared || (in_suite.comparison && in_suite.comparison->error <= alone.envelope)))
    return true;
  return std::ranges::any_of(runs.trials, [&](const Trial& trial) {
    // A test that hangs is not tried in every cell.
    if (trial.outcome == Outcome::timeout && in_suite.outcome == Outcome::timeout) return true;
    return trial.setting == in_suite.setting && trial.repeat == 0 && trial.failed() &&
           (!alone.verdict.cleared || is_same_failure(trial, in_suite));
  });
}

const PassResult* unexplained_pass(const Sweep& sweep, const ExploredTest& test, const std::optional<Finding>& alone) {
  const auto found = std::ranges::find_if(sweep.passes, [&](const PassResult& pass) {
    const auto failure = pass.failures.find(test.index);
    return failure != pass.failures.end() &&
           !(test.finished && alone && accounts_for(*alone, test.runs, failure->second));
  });
  return found == sweep.passes.end() ? nullptr : &*found;
}

ExploredTest runs_in_suite(const Sweep& sweep, const ExploredTest& test) {
  ExploredTest seen{test.index, {test.runs.test}, test.finished};
  for (const PassResult& pass : sweep.passes) {
    const std::optional<Outcome> outcome = pass.outcomes[test.index];
    if (!outcome) continue;
    const auto failure = pass.failures.find(test.index);
    Trial& trial = seen.runs.trials.emplace_back(
        failure == pass.failures.end() ? Trial{.setting = pass.setting, .outcome = *outcome} : failure->second);
    if (sweep.has_onednn) trial.onednn_switch = OnednnSwitch::trial;
  }
  return seen;
}

std::string order_sentence(const Sweep& sweep, const Pollution& pollution) {
  const std::string& first = sweep.tests[pollution.tests.front()];
  const bool one = pollution.tests.size() == 1;
  const std::string earlier = one ? first
                                  : fmt::format("{} tests together, from {} to {}", pollution.tests.size(), first,
                                                sweep.tests[pollution.tests.back()]);
  const std::string effect = pollution.changed.empty() ? ""
                                                       : fmt::format(", which change{} {}", one ? "s" : "",
                                                                     fmt::join(pollution.changed, " and "));
  return fmt::format("It depends on the order of the tests: it fails after {}{}.", earlier, effect);
}

// Nothing if the work was stopped.
std::optional<Pollution> pollution_in(const PassResult& pass, PolluterSearch& search, const ExploredTest& test) try {
  if (!test.finished) return std::nullopt;
  const Trial& failure = pass.failures.at(test.index);
  const bool otherwise = fails_alone(test.runs);
  return search.find({pass.order.begin(), std::ranges::find(pass.order, test.index)}, test.index, pass.setting,
                     [&](const Trial& trial) { return otherwise ? is_same_failure(trial, failure) : trial.failed(); });
} catch (const Stopped&) {
  return std::nullopt;
}

}  // namespace

bool fails_alike_alone(const RerunRequest& request, const Sweep& sweep, const ExploredTest& test) {
  return !unexplained_pass(sweep, test, failure_alone(request, test));
}

Finding explain_failure(const RerunRequest& request, const Sweep& sweep, PolluterSearch& search,
                        const ExploredTest& test) {
  const std::optional<Finding> alone = failure_alone(request, test);
  const PassResult* pass = unexplained_pass(sweep, test, alone);
  if (!pass) return alone.value();

  const std::optional<Pollution> pollution = pollution_in(*pass, search, test);
  const bool ordered = pollution && !pollution->tests.empty();
  const std::string place = place_of(request.suite, pass->setting);
  Finding finding = finding_of(request, runs_in_suite(sweep, test));
  Claims claims = analysis::claims_of(finding.verdict);
  // One run on each CPU shows no more than chance would, unless it comes again.
  if (!ordered) std::erase_if(claims, [](const Claim& claim) { return claim.shows < Shows::infrastructure; });
  if (alone && test.finished) std::ranges::copy(analysis::claims_of(alone->verdict, 1), std::back_inserter(claims));
  claims.push_back({Shows::unexplained, Basis::test_rerun,
                    fmt::format("Its failure in the suite, as {}, was not measured.", place), 2});
  if (pollution) {
    // Its cause in the suite is what the reader needs first.
    for (const Claim& claim : claims) {
      if (claim.shows == Shows::varies) finding.verdict.evidence.push_back("Alone: " + claim.sentence);
    }
    std::erase_if(claims, [](const Claim& claim) { return claim.shows == Shows::varies; });
    const std::string once = fmt::format(
        "It failed in the suite as {}. It did not fail that way alone, nor when that order was repeated.", place);
    claims.push_back({Shows::varies, Basis::test_rerun, ordered ? order_sentence(sweep, *pollution) : once, 0,
                      ordered ? "order" : "unknown"});
  }
  analysis::decide_into(finding, claims);
  if (!alone && test.finished) finding.verdict.evidence.emplace_back("It passes alone.");

  std::vector<std::string> after;
  for (const std::size_t earlier : ordered ? pollution->tests : std::vector<std::size_t>{})
    after.push_back(sweep.tests[earlier]);
  finding.reproducer =
      after.size() > kMostTestsInAReproducer ? "" : reproducer_of(request, finding.test, pass->setting, after);
  if (pollution) {
    finding.verdict.next_step = ordered ? "Make the earlier test undo what it changes, or this one set what it needs."
                                        : "If tests share files or ports, sweep again with --jobs 1.";
  }
  return finding;
}

void lend_measurements(const ExploredTest& test, const Finding& finding, Sweep& sweep) {
  for (const Trial& alone : test.runs.trials) {
    // The daemon must not clear what the experiments as a whole did not.
    if (!alone.noise || (!finding.verdict.cleared && analysis::decide(claims_of(*alone.noise, 0)).cleared)) continue;
    for (PassResult& pass : sweep.passes) {
      const auto failure = pass.failures.find(test.index);
      if (failure != pass.failures.end() && is_same_failure(alone, failure->second))
        failure->second.noise = alone.noise;
    }
  }
}

std::optional<Finding> job_failure(const RerunRequest& request, const Sweep& sweep) {
  ExploredTest job{.runs = {std::string(kJob)}, .finished = true};
  for (const PassResult& pass : sweep.passes) {
    if (!pass.finished) continue;
    job.runs.trials.push_back({.setting = pass.setting,
                               .outcome = pass.problem.empty() ? Outcome::pass : Outcome::error,
                               .text = pass.problem,
                               .onednn_switch = sweep.has_onednn ? std::optional(OnednnSwitch::trial) : std::nullopt});
  }
  std::optional<Finding> finding = failure_alone(request, job);
  if (finding) finding->reproducer.clear();
  return finding;
}

}  // namespace opflake::rerun
