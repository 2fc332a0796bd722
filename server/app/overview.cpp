#include "server/app/overview.hpp"

#include <algorithm>
#include <set>

namespace opflake::app {
namespace {

constexpr std::size_t kAttentionCandidates = 200;

struct OpenFailure {
  FailureFacts facts;
  bool is_new = false;
};

std::optional<OpenFailure> open_failure(const TestHistory& history) {
  const analysis::Timeline& timeline = history.window.timeline;
  const auto& [observations, failures] = history.observed;
  const auto place_of = [&](const analysis::Observation& seen) {
    return std::pair<std::optional<Isa>, std::string_view>(timeline.setups[seen.setup].machine.isa,
                                                           timeline.commits[seen.commit].branch);
  };
  const auto first_failed = std::ranges::find(observations, false, &analysis::Observation::passed);
  std::map<decltype(place_of({})), int> last_pass;
  for (std::size_t i = observations.size(); i-- > static_cast<std::size_t>(first_failed - observations.begin());) {
    const analysis::Observation& seen = observations[i];
    if (seen.passed) {
      last_pass.try_emplace(place_of(seen), seen.commit);
    } else if (const auto pass = last_pass.find(place_of(seen));
               pass == last_pass.end() || pass->second == seen.commit) {
      return OpenFailure{*failures[i], first_failed->commit == seen.commit};
    }
  }
  return std::nullopt;
}

}  // namespace

Page<Attention> needs_attention(Reading& reading, const Paging& paging) {
  std::vector<TestNumber> candidates;
  store::visit_failed_tests(reading.db(), reading.project().id, [&](const store::FailedTest& test) {
    candidates.push_back(test.number);
    return candidates.size() < kAttentionCandidates;
  });
  std::vector<OpenFailure> open;
  for (TestNumber test : candidates) {
    if (auto failure = open_failure(reading.history_of(test))) open.push_back(std::move(*failure));
  }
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
  Hardware hardware;
  for (const auto& [setup, runs, counts] : store::tally_setups(reading.db(), reading.project().id, window.first_run)) {
    auto tally = std::ranges::find(hardware.machines, setup.machine, &MachineTally::machine);
    if (tally == hardware.machines.end()) tally = hardware.machines.insert(tally, {setup.machine});
    tally->runs += runs;
    tally->counts += counts;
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
