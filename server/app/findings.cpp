#include "server/app/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/app/runs.hpp"

namespace opflake::app {

ShownFinding show_finding(ProjectSnapshot& snapshot, const FailureFacts& facts) {
  const Run& run = snapshot.run(facts.run);
  ShownFinding shown{snapshot.own_finding(facts),
                     {.id = facts.id,
                      .run = run.id,
                      .commit = run.commit,
                      .branch = run.branch,
                      .job = run.job,
                      .workflow = run.workflow,
                      .variant = run.variant,
                      .attempt = run.attempt,
                      .url = run.url,
                      .started = run.started,
                      .passed_on_retry = facts.recovered,
                      .pending = facts.pending,
                      .cluster = fmt::format("{:016x}", static_cast<std::uint64_t>(facts.own.signature))}};
  Finding& finding = shown.finding;
  const auto history = snapshot.history_of(facts.number).at(facts);
  finding.verdict = in_light_of(std::move(finding.verdict), history);
  shown.context.first_bad_commit = first_bad_commit(history);
  if (finding.verdict.severity != Severity::rounding) finding.advice.reset();
  if (const Quarantine* cover = analysis::find_cover(snapshot.covers(), facts)) shown.context.quarantine = cover->id;
  return shown;
}

Page<ShownFinding> list_findings(ProjectSnapshot& snapshot, FindingQuery query, const Paging& paging) {
  store::FailureFilter& filter = query.filter;
  if (!query.commit.empty() || query.recent_commits) {
    filter.runs = runs_in_scope(snapshot, query.commit, filter.branch, query.recent_commits);
    // A branch's commits count with all their runs, as they do in its gate and its clusters.
    if (query.commit.empty()) filter.branch.clear();
  }
  if (query.run) {
    if (filter.runs && std::ranges::count(*filter.runs, *query.run) == 0) return {.total = 0};
    filter.runs = std::vector{*query.run};
  }
  if (!query.test.empty()) {
    const std::optional<TestNumber> test = snapshot.catalog().find(query.test);
    if (!test) return {.total = 0};
    filter.tests = std::vector{*test};
  } else if (!filter.part_of_name.empty()) {
    filter.tests = store::members_if_few(snapshot.catalog().search(filter.part_of_name));
  }
  return store::search_failures(snapshot.db(), snapshot.project().id, filter, paging)
      .map([&](const FailureFacts& facts) { return show_finding(snapshot, facts); });
}

}  // namespace opflake::app
