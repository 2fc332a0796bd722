#include "server/app/judging.hpp"

#include <fmt/format.h>

#include <cmath>

#include "server/analysis/rerun/fold.hpp"
#include "server/assess/assess.hpp"
#include "storage/json/trial.hpp"
#include "storage/sqlite/packing.hpp"

namespace opflake::app {
namespace {

// It may have come from a worker on another host.
rerun::JobResult read_rerun(std::string_view text) try {
  return json::from_text<rerun::JobResult>(text);
} catch (const InputError& error) {
  return {.problem = error.what()};
}

}  // namespace

Judgement judgement_of(const Finding& finding) {
  const Verdict& verdict = finding.verdict;
  Judgement own{.rules = kRulesVersion,
                .class_ = verdict.class_,
                .severity = verdict.severity,
                .basis = verdict.basis,
                .cleared = verdict.cleared,
                .signature = store::short_fingerprint(finding.signature)};
  if (const auto& error = finding.error) {
    own.error = std::isnan(error->value) ? INFINITY : std::abs(error->value);
    if (error->bound > 0) own.over_bound = *own.error / *error->bound;
  }
  return own;
}

Finding Judge::finding_of(const FailureFacts& facts, std::string_view commit) {
  auto stored = reader_.read(db_, facts.id);
  if (Finding* kept = std::get_if<Finding>(&stored)) return std::move(*kept);
  const Failure& failure = std::get<Failure>(stored);

  const std::optional<JobOutcome>& replay = outcome_of(facts.replay_job);
  Finding finding = assess(failure, replay ? std::string_view(replay->result) : "").finding;
  if (replay && !replay->error.empty()) {
    const std::string fact = fmt::format("The replay was set aside: {}.", replay->error);
    if (!failure.opcase.empty()) finding.verdict = {.summary = fact};
    finding.verdict.evidence.push_back(fact);
  }
  if (const std::optional<JobOutcome>& rerun = outcome_of(facts.rerun_job)) {
    if (rerun->error.empty()) return rerun::with_rerun(std::move(finding), read_rerun(rerun->result), commit);
    finding.verdict.evidence.push_back(fmt::format("The rerun was set aside: {}.", rerun->error));
  }
  return finding;
}

const std::optional<JobOutcome>& Judge::outcome_of(std::optional<Id> job) {
  const auto [known, is_new] = outcomes_.try_emplace(job);
  if (is_new && job) known->second = store::job_outcome(db_, *job);
  return known->second;
}

}  // namespace opflake::app
