#include "server/app/lineage.hpp"

#include <ranges>

#include "server/app/snapshot.hpp"
#include "storage/sqlite/failures.hpp"
#include "storage/sqlite/runs.hpp"
#include "storage/sqlite/waivers.hpp"

namespace opflake::app {
namespace {

// Format 2 expected the jobs of five commits. Those that had stopped before need no retiring.
constexpr int kFormat2CommitsHeeded = 5;
constexpr std::size_t kRememberedOfALine = 50;
constexpr std::size_t kMostRemembered = 500;

// False if the snapshot is of an earlier state than what is known.
bool catch_up(KnownExpectations& known, ProjectSnapshot& snapshot) {
  const store::Project& project = snapshot.project();
  const Id last_run = store::last_run(snapshot.db(), project.id);
  if (last_run < known.last_run || project.edits < known.edits) return false;
  if (project.edits > known.edits || known.by_revision.size() > kMostRemembered) known.by_revision.clear();
  if (last_run > known.last_run && !known.by_revision.empty()) {
    const auto changed = store::oldest_change_after(snapshot.db(), project.id, known.last_run).value_or(INT64_MAX);
    std::erase_if(known.by_revision, [&](const auto& entry) { return entry.second.position >= changed; });
  }
  known.last_run = last_run;
  known.edits = project.edits;
  return true;
}

}  // namespace

analysis::Outcomes outcomes_of(ProjectSnapshot& snapshot, const std::optional<store::Revision>& revision) {
  if (!revision) return {{}, snapshot.tests()};
  return {{revision->id, store::runs_of(snapshot.db(), revision->id),
           store::failures_of_revision(snapshot.db(), revision->id)},
          snapshot.tests()};
}

std::optional<store::Revision> commit_before(ProjectSnapshot& snapshot, const store::Revision& revision) {
  return store::revision_before(snapshot.db(), snapshot.project().id, revision, snapshot.main_branch());
}

std::vector<store::Revision> line_from(ProjectSnapshot& snapshot, std::optional<store::Revision> newest,
                                       std::size_t most) {
  std::vector<store::Revision> line;
  for (; newest && line.size() < most; newest = commit_before(snapshot, line.back()))
    line.push_back(std::move(*newest));
  return line;
}

analysis::Expectations expectations_after(ProjectSnapshot& snapshot, const std::optional<store::Revision>& parent) {
  KnownExpectations& shared = snapshot.known_expectations();
  const std::scoped_lock lock(shared.mutex);
  KnownExpectations own;
  auto& known = (catch_up(shared, snapshot) ? shared : own).by_revision;

  analysis::Expectations expected;
  std::vector<store::Revision> line;
  int format_2_commits = 0;
  for (auto revision = parent; revision; revision = commit_before(snapshot, line.back())) {
    if (const auto found = known.find(revision->id); found != known.end()) {
      expected = found->second.expected;
      break;
    }
    if (revision->from_format_2 && ++format_2_commits > kFormat2CommitsHeeded) {
      expected.is_first = false;
      break;
    }
    line.push_back(*revision);
  }
  if (line.empty()) return expected;

  const std::vector<Acceptance> accepted = store::all_acceptances(snapshot.db(), snapshot.project().id);
  for (; !line.empty(); line.pop_back()) {
    const store::Revision& revision = line.back();
    analysis::CommitResults results{revision.id, store::runs_of(snapshot.db(), revision.id)};
    // Failures bear on the suites only through what a retry has to match.
    if (std::ranges::any_of(results.runs,
                            [&](const Run& run) { return run.attempt > 1 || run.run != results.runs[0].run; }))
      results.failures = store::failures_of_revision(snapshot.db(), revision.id);
    analysis::advance(expected, {std::move(results), snapshot.tests()}, accepted);
    if (line.size() <= kRememberedOfALine && !revision.from_format_2)
      known[revision.id] = {revision.position, expected};
  }
  return expected;
}

}  // namespace opflake::app
