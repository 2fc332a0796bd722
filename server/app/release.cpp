#include "server/app/release.hpp"

#include "server/app/lineage.hpp"
#include "server/assess/assess.hpp"
#include "storage/sqlite/deliveries.hpp"
#include "storage/sqlite/failures.hpp"
#include "storage/sqlite/runs.hpp"
#include "storage/sqlite/waivers.hpp"

namespace opflake::app {
namespace {

constexpr std::size_t kRecentBaseCommits = 50;

// A base that already holds the commit would show its failures as precedents, so the line begins before it.
std::vector<store::Revision> base_line(ProjectSnapshot& snapshot, const std::string& base,
                                       const std::optional<store::Revision>& head) {
  if (base.empty()) return {};
  auto newest = store::find_revision_or_ancestor(snapshot.db(), snapshot.project().id, base);
  for (auto one = newest; head && one && one->position >= head->position; one = commit_before(snapshot, *one)) {
    if (store::is_or_merges(snapshot.db(), one->id, head->id)) newest = commit_before(snapshot, *one);
  }
  return line_from(snapshot, newest, kRecentBaseCommits);
}

analysis::Expectations expectations_of(ProjectSnapshot& snapshot, const std::optional<store::Revision>& revision,
                                       const std::vector<store::Revision>& base) {
  if (!revision) return {};
  return expectations_after(snapshot, base.empty() ? commit_before(snapshot, *revision) : base.front());
}

// With the failures of those tests alone that fail at the head.
std::vector<analysis::Outcomes> outcomes_along(ProjectSnapshot& snapshot, const std::vector<store::Revision>& line,
                                               const analysis::Outcomes& head) {
  std::vector<TestNumber> tests;
  for (const analysis::Failed& failed : head.failures()) tests.push_back(failed.facts->number);
  if (tests.empty() || line.empty()) return {};
  std::vector<analysis::CommitResults> commits;
  std::map<Id, std::size_t> commit_of_run;
  std::vector<Id> runs;
  for (const store::Revision& revision : line) {
    commits.push_back({revision.id, store::runs_of(snapshot.db(), revision.id)});
    for (const Run& run : commits.back().runs) commit_of_run[runs.emplace_back(run.id)] = commits.size() - 1;
  }
  for (FailureFacts& failure : store::failures_among(snapshot.db(), snapshot.project().id, tests, runs))
    commits[commit_of_run.at(failure.run)].failures.push_back(std::move(failure));
  std::vector<analysis::Outcomes> outcomes;
  outcomes.reserve(commits.size());
  for (analysis::CommitResults& results : commits) outcomes.emplace_back(std::move(results), snapshot.tests());
  return outcomes;
}

std::vector<Retirement> retirements_at(ProjectSnapshot& snapshot, const std::optional<store::Revision>& revision) {
  std::vector<Retirement> retired = store::all_retirements(snapshot.db(), snapshot.project().id);
  if (!revision || retired.empty()) return retired;
  const std::vector<std::string> branches = store::branches_of(snapshot.db(), revision->id);
  std::erase_if(retired, [&](const Retirement& one) { return std::ranges::count(branches, one.except_on) > 0; });
  return retired;
}

CommitGate gate_at(ProjectSnapshot& snapshot, const std::optional<store::Revision>& revision, const std::string& commit,
                   const std::string& base) {
  const Id project = snapshot.project().id;
  const std::vector<store::Revision> line = base_line(snapshot, base, revision);
  CommitGate answer{.commit = revision ? revision->commit : store::spelling_of(commit),
                    .base = line.empty() ? std::nullopt : std::optional(line.front().commit),
                    .outcomes = outcomes_of(snapshot, revision)};
  const std::vector<analysis::Outcomes> base_outcomes = outcomes_along(snapshot, line, answer.outcomes);
  analysis::GateRules rules{.expected = expectations_of(snapshot, revision, line),
                            .required_jobs = snapshot.settings().required_jobs,
                            .required_isa = snapshot.settings().required_isa,
                            .retired = retirements_at(snapshot, revision),
                            .accepted = store::all_acceptances(snapshot.db(), project),
                            .covers = snapshot.covers(),
                            .rules_version = kRulesVersion,
                            .base = base_outcomes};
  // A delivery has the full hash, which the uploads or the caller may not have given.
  const std::string asked = store::spelling_of(commit);
  const std::string& sha = asked.starts_with(answer.commit) ? asked : answer.commit;
  rules.deliveries = store::list_deliveries(snapshot.db(), project, {.commit = sha}, {.limit = 10'000}).items;
  answer.branch = revision ? revision->branch : "";
  answer.is_known = revision || !rules.deliveries.empty();
  answer.gate = analysis::decide_gate(answer.outcomes, rules);
  return answer;
}

}  // namespace

CommitGate gate_of(ProjectSnapshot& snapshot, const std::string& commit, const std::string& base) {
  const std::optional<store::Revision> head = store::find_revision(snapshot.db(), snapshot.project().id, commit);
  CommitGate answer = gate_at(snapshot, head, commit, base);
  if (!head || answer.gate.decision != analysis::Decision::pass) return answer;
  // A name that may stand for either of two commits passes only if both do.
  const auto earlier = store::revision_returned_to(snapshot.db(), snapshot.project().id, commit, head->id);
  if (!earlier) return answer;
  CommitGate other = gate_at(snapshot, earlier, earlier->commit, base);
  return other.gate.decision == analysis::Decision::pass ? std::move(answer) : std::move(other);
}

std::vector<Acceptance> smaller_suites(ProjectSnapshot& snapshot, const std::string& commit, const std::string& base) {
  const store::Revision revision = snapshot.revision(commit);
  std::vector<Acceptance> found;
  for (const analysis::Shortfall& shortfall : analysis::shortfalls(
           expectations_of(snapshot, revision, base_line(snapshot, base, revision)), outcomes_of(snapshot, revision),
           store::all_acceptances(snapshot.db(), snapshot.project().id))) {
    if (shortfall.kind != analysis::Shortfall::Kind::no_report)
      found.push_back({revision.id, shortfall.variant, shortfall.before, shortfall.after});
  }
  return found;
}

CommitComparison compare(ProjectSnapshot& snapshot, const std::string& base, const std::string& head) {
  const store::Revision after = snapshot.revision(head);
  const std::optional<store::Revision> before = base.empty() ? commit_before(snapshot, after) : snapshot.revision(base);
  CommitComparison comparison{before ? before->commit : "", after.commit, outcomes_of(snapshot, before),
                              outcomes_of(snapshot, after)};
  comparison.differences = analysis::compare_commits(comparison.before, comparison.after);
  return comparison;
}

}  // namespace opflake::app
