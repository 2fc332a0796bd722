#include "server/app/overview.hpp"

#include <algorithm>

#include "storage/sqlite/failed_tests.hpp"
#include "storage/sqlite/failures.hpp"

namespace opflake::app {
namespace {

constexpr std::size_t kAttentionCandidates = 200;

struct OpenFailure {
  FailureFacts facts;
  bool is_new = false;
};

}  // namespace

Page<Attention> needs_attention(Reading& reading, const Paging& paging) {
  std::vector<OpenFailure> open;
  std::size_t seen = 0;
  store::visit_failed_tests(reading.db(), reading.project().id, [&](const store::FailedTest& test) {
    if (test.open_failure) open.push_back({reading.failure(*test.open_failure), test.is_new});
    return ++seen < kAttentionCandidates;
  });
  std::ranges::stable_sort(open, std::greater(), [](const OpenFailure& failure) {
    return std::pair(failure.is_new, failure.facts.severity);
  });
  return page_by_position(open, paging).map([&](const OpenFailure& failure) {
    return Attention{show_finding(reading, failure.facts), failure.is_new};
  });
}

Page<CommitSummary> list_commits(Reading& reading, const std::string& branch, const Paging& paging) {
  return store::list_revisions(reading.db(), reading.project().id, branch, paging)
      .map([&](const store::Revision& revision) {
        CommitSummary summary{revision.commit, revision.branch, revision.started};
        for (const Run& run : store::runs_of(reading.db(), revision.id)) {
          ++summary.runs;
          summary.counts += run.counts;
          if (!run.tag.empty() && std::ranges::count(summary.tags, run.tag) == 0) summary.tags.push_back(run.tag);
        }
        for (const store::ClassTally& tally : store::tally_classes(reading.db(), revision.id))
          summary.classes[tally.class_] = tally.failures;
        return summary;
      });
}

Page<Cluster> list_clusters(Reading& reading, const std::vector<Id>& runs, const Paging& paging) {
  return page_by_position(store::tally_clusters(reading.db(), runs), paging).map([&](const store::ClusterTally& tally) {
    return Cluster{show_finding(reading, reading.failure(tally.latest)), tally.failures, tally.tests};
  });
}

Hardware hardware_of(Reading& reading) {
  const Window& window = reading.window();
  std::vector<MachineTally> by_setup(window.timeline.setups.size());
  for (const Window::Entry& entry : window.entries) {
    ++by_setup[entry.setup].runs;
    by_setup[entry.setup].counts += entry.run.counts;
  }
  for (const auto& [run, failed] : store::failed_cases_since(reading.db(), reading.project().id, window.first_run)) {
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
    tally->counts += by_setup[i].counts;
    if (!setup.job.empty()) tally->jobs.push_back(setup.job);
  }
  std::ranges::stable_sort(hardware.machines, {}, [](const MachineTally& tally) { return tally.machine.isa; });
  for (Isa level : all_of<Isa>()) {
    const auto at_level = [&](const analysis::Setup& setup) { return setup.machine.isa == level; };
    if (std::ranges::none_of(window.timeline.setups, at_level)) hardware.never_run.push_back(level);
  }
  return hardware;
}

}  // namespace opflake::app
