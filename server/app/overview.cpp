#include "server/app/overview.hpp"

#include <algorithm>

#include "server/analysis/release/open_failures.hpp"
#include "server/app/lineage.hpp"
#include "storage/model/levels.hpp"
#include "storage/sqlite/failures.hpp"
#include "storage/sqlite/waivers.hpp"

namespace opflake::app {
namespace {

// A pool may not hand out some kind of machine for a while.
constexpr std::size_t kCommitsWithOpenFailures = 50;

analysis::OpenFailures open_failures(ProjectSnapshot& snapshot, const std::string& branch) {
  const Id project = snapshot.project().id;
  const auto newest =
      store::list_revisions(snapshot.db(), project, branch.empty() ? snapshot.main_branch() : branch, {.limit = 1});
  if (newest.items.empty()) return {};
  const std::vector<Retirement> retired = store::all_retirements(snapshot.db(), project);
  analysis::OpenFailures open;
  for (const store::Revision& revision : line_from(snapshot, newest.items.front(), kCommitsWithOpenFailures)) {
    std::vector<Run> runs = store::runs_of(snapshot.db(), revision.id);
    std::erase_if(runs, [&](const Run& run) {
      return revision.id != newest.items.front().id && std::ranges::any_of(retired, [&](const Retirement& one) {
               return one.except_on.empty() && one.names(variant_of(run));
             });
    });
    if (open.needs(runs))
      open.add(
          {{revision.id, std::move(runs), store::failures_of_revision(snapshot.db(), revision.id)}, snapshot.tests()});
  }
  return open;
}

struct ClusterTally {
  FailureFacts worst;
  std::int64_t failures = 0;
  std::set<TestNumber> tests;
};

// A project that has no Arm machine, and requires none, misses no Arm level.
std::vector<Isa> levels_of_interest(const Hardware& hardware, const ProjectConfig& settings) {
  std::set<IsaFamily> families;
  for (const MachineTally& tally : hardware.machines) {
    if (tally.machine.isa) families.insert(family_of(*tally.machine.isa));
  }
  for (const Isa level : settings.required_isa) families.insert(family_of(level));
  if (families.empty()) families.insert(kWorkerFamily);
  return levels_where([&](Isa level) { return families.contains(family_of(level)); });
}

}  // namespace

Page<OpenFinding> needs_attention(ProjectSnapshot& snapshot, const std::string& branch, const Paging& paging) {
  const analysis::OpenFailures open = open_failures(snapshot, branch);
  std::vector<analysis::Failed> failing = open.worst_of_each_test();
  const Roster earlier = open.failed_earlier();
  std::ranges::stable_sort(failing, std::greater(), [&](const analysis::Failed& failed) {
    return std::pair(failed.facts->own.severity, !earlier.has(failed.facts->number));
  });
  return page_by_position(failing, paging).map([&](const analysis::Failed& failed) {
    return OpenFinding{show_finding(snapshot, *failed.facts), !earlier.has(failed.facts->number)};
  });
}

Page<CommitSummary> list_commits(ProjectSnapshot& snapshot, const std::string& branch, const Paging& paging) {
  return store::list_revisions(snapshot.db(), snapshot.project().id, branch, paging)
      .map([&](const store::Revision& revision) {
        CommitSummary summary{revision.commit, revision.branch, revision.started};
        for (const Run& run : store::runs_of(snapshot.db(), revision.id)) {
          if (run.state != RunState::stored) continue;
          ++summary.runs;
          summary.counts += run.counts;
          if (!run.tag.empty() && std::ranges::count(summary.tags, run.tag) == 0) summary.tags.push_back(run.tag);
        }
        for (const store::ClassTally& tally : store::tally_classes(snapshot.db(), revision.id))
          summary.classes[tally.class_] = tally.failures;
        return summary;
      });
}

Page<Cluster> list_clusters(ProjectSnapshot& snapshot, const std::vector<store::Revision>& commits,
                            const Paging& paging) {
  std::map<std::pair<std::int64_t, std::optional<Isa>>, ClusterTally> by_cause;
  for (const store::Revision& revision : commits) {
    const analysis::Outcomes outcomes = outcomes_of(snapshot, revision);
    for (const analysis::Failed& failed : outcomes.failures()) {
      const FailureFacts& facts = *failed.facts;
      ClusterTally& tally = by_cause[{facts.own.signature, facts.isa}];
      if (tally.failures++ == 0 || analysis::is_worse(facts, tally.worst)) tally.worst = facts;
      tally.tests.insert(facts.number);
    }
  }
  std::vector<const ClusterTally*> tallies;
  tallies.reserve(by_cause.size());
  for (const auto& [cause, tally] : by_cause) tallies.push_back(&tally);
  std::ranges::sort(tallies, std::greater(), [](const ClusterTally* tally) {
    return std::tuple(tally->failures, tally->worst.own.severity, tally->worst.id);
  });
  return page_by_position(tallies, paging).map([&](const ClusterTally* tally) {
    return Cluster{show_finding(snapshot, tally->worst), tally->failures, std::ssize(tally->tests), tally->worst.isa};
  });
}

Hardware hardware_of(ProjectSnapshot& snapshot) {
  const Window& window = snapshot.window();
  std::vector<MachineTally> by_setup(window.timeline.setups.size());
  for (const Window::Entry& entry : window.entries) {
    ++by_setup[entry.setup].runs;
    by_setup[entry.setup].idle_runs += entry.run.executions == 0;
    by_setup[entry.setup].counts += entry.run.counts;
  }
  for (const auto& [run, failed] : store::failed_cases_since(snapshot.db(), snapshot.project().id, window.first_run)) {
    if (const auto entry = window.entry_of_run.find(run); entry != window.entry_of_run.end())
      by_setup[window.entries[entry->second].setup].counts.failed += failed;
  }

  Hardware hardware;
  for (std::size_t i = 0; i < by_setup.size(); ++i) {
    if (by_setup[i].runs == 0) continue;
    const analysis::Setup& setup = window.timeline.setups[i];
    auto tally = std::ranges::find(hardware.machines, setup.machine, &MachineTally::machine);
    if (tally == hardware.machines.end()) tally = hardware.machines.insert(tally, {setup.machine});
    tally->runs += by_setup[i].runs;
    tally->idle_runs += by_setup[i].idle_runs;
    tally->counts += by_setup[i].counts;
    if (!setup.job.empty() && !std::ranges::count(tally->jobs, setup.job)) tally->jobs.push_back(setup.job);
  }
  std::ranges::stable_sort(hardware.machines, {}, [](const MachineTally& tally) { return tally.machine.isa; });
  for (Isa level : levels_of_interest(hardware, snapshot.settings())) {
    const auto covers_it = [&](const Window::Entry& entry) {
      return analysis::covers(window.timeline.setups[entry.setup].machine, entry.run.executions, level);
    };
    if (std::ranges::none_of(window.entries, covers_it)) hardware.never_run.push_back(level);
  }
  return hardware;
}

}  // namespace opflake::app
