#include "server/app/runs.hpp"

namespace opflake::app {
namespace {

constexpr int kUsualRecentCommits = 20;
constexpr std::int64_t kUsualRecentFailures = 5000;

}  // namespace

Page<Run> list_runs(ProjectSnapshot& snapshot, const std::string& commit, store::RunFilter filter,
                    const Paging& paging) {
  if (!commit.empty()) {
    const auto revision = store::find_revision(snapshot.db(), snapshot.project().id, commit);
    if (!revision) return {.total = 0};
    filter.revision = revision->id;
  }
  return store::list_runs(snapshot.db(), snapshot.project().id, filter, paging);
}

std::vector<store::Revision> commits_in_scope(ProjectSnapshot& snapshot, const std::string& commit,
                                              const std::string& branch, std::optional<int> recent_commits) {
  std::vector<store::Revision> revisions;
  if (commit.empty()) {
    revisions = store::list_revisions(snapshot.db(), snapshot.project().id, branch,
                                      {.limit = recent_commits.value_or(kUsualRecentCommits)})
                    .items;
  } else if (auto named = store::find_revision(snapshot.db(), snapshot.project().id, commit)) {
    revisions.push_back(std::move(*named));
  }
  std::int64_t failures = 0;
  std::size_t kept = 0;
  for (; kept < revisions.size() && (recent_commits || failures < kUsualRecentFailures); ++kept) {
    for (const store::RunOutline& run : store::outlines_of(snapshot.db(), revisions[kept].id))
      failures += run.counts.failed;
  }
  revisions.resize(kept);
  return revisions;
}

std::vector<Id> runs_in_scope(ProjectSnapshot& snapshot, const std::string& commit, const std::string& branch,
                              std::optional<int> recent_commits) {
  std::vector<Id> runs;
  for (const store::Revision& revision : commits_in_scope(snapshot, commit, branch, recent_commits)) {
    for (const store::RunOutline& run : store::outlines_of(snapshot.db(), revision.id)) runs.push_back(run.id);
  }
  return runs;
}

}  // namespace opflake::app
