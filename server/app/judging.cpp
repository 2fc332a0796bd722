#include "server/app/judging.hpp"

#include <fmt/format.h>

#include <cmath>

#include "server/analysis/rerun/fold.hpp"
#include "server/analysis/verdict/out_of_reach.hpp"
#include "server/assess/assess.hpp"
#include "storage/json/replay.hpp"
#include "storage/json/trial.hpp"
#include "storage/model/levels.hpp"
#include "storage/sqlite/jobs.hpp"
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
                .signature = store::short_fingerprint(finding.signature.substr(0, finding.signature.rfind(" @"))),
                .checks = store::short_fingerprint(finding.signature)};
  if (const auto& error = finding.error) {
    own.error = std::isnan(error->value) ? INFINITY : std::abs(error->value);
    if (error->bound > 0) own.over_bound = *own.error / *error->bound;
    if (error->bound == 0 && own.error > 0) own.over_bound = INFINITY;
  }
  for (const Cell& cell : finding.cells) {
    // A stand-in's failure is not the test's.
    if (finding.cells_from != Basis::surrogate && (cell.failures > 0 || cell.status == CellStatus::crash))
      own.fails_at |= bit_of(cell.isa);
  }
  return own;
}

Finding FailureJudge::finding_of(const FailureFacts& facts, std::string_view commit) {
  auto stored = reader_.read(db_, facts.id);
  if (Finding* kept = std::get_if<Finding>(&stored)) return std::move(*kept);
  const Failure& failure = std::get<Failure>(stored);

  const Replayed& replayed = replayed_by(facts.replay_job);
  Finding finding = assess(failure, replayed.replay ? &*replayed.replay : nullptr).finding;
  if (!failure.opcase.empty()) analysis::note_if_out_of_reach(finding, facts.isa);
  if (!replayed.error.empty()) {
    const std::string fact = fmt::format("The replay was set aside: {}.", replayed.error);
    if (!failure.opcase.empty()) finding.verdict = {.summary = fact};
    finding.verdict.evidence.push_back(fact);
  }
  if (const auto rerun = facts.rerun_job ? store::job_outcome(db_, *facts.rerun_job) : std::nullopt) {
    if (rerun->error.empty()) return rerun::with_rerun(std::move(finding), read_rerun(rerun->result), commit);
    finding.verdict.evidence.push_back(fmt::format("The rerun was set aside: {}.", rerun->error));
  }
  return finding;
}

const FailureJudge::Replayed& FailureJudge::replayed_by(std::optional<Id> job) {
  if (const auto known = replays_.find(job); known != replays_.end()) return known->second;
  const JobOutcome outcome = job ? store::job_outcome(db_, *job).value_or(JobOutcome()) : JobOutcome();
  Replayed replayed{.error = outcome.error};
  if (!outcome.result.empty()) replayed.replay = json::from_text<Replay>(outcome.result);
  return replays_[job] = std::move(replayed);
}

}  // namespace opflake::app
