#include "server/app/release.hpp"

#include <set>

#include "server/assess/assess.hpp"
#include "storage/sqlite/deliveries.hpp"
#include "storage/sqlite/failures.hpp"

namespace opflake::app {
namespace {

constexpr int kCommitsThatSetJobs = 5;

/// Answers whether a test passed in a run of one commit, reading a roster only when it is asked about.
class Passes {
 public:
  Passes(store::Db& db, Id revision, const std::vector<FailureFacts>& failures) : db_(&db) {
    for (const store::RunOutline& run : store::outlines_of(db, revision)) roster_ids_[run.id] = run.roster;
    for (const FailureFacts& failure : failures) {
      if (analysis::is_failure(failure)) failed_.emplace(failure.run, failure.number);
    }
  }

  bool operator()(Id run, TestNumber test) {
    const std::optional<Id> id = roster_ids_.at(run);
    if (!id || failed_.contains({run, test})) return false;
    const auto [roster, is_new] = rosters_.try_emplace(*id);
    if (is_new) roster->second = store::Roster::load(*db_, *id);
    return roster->second.has(test);
  }

 private:
  store::Db* db_;
  std::map<Id, std::optional<Id>> roster_ids_;
  std::map<Id, store::Roster> rosters_;
  std::set<std::pair<Id, TestNumber>> failed_;
};

analysis::CommitResults results_of(Reading& reading, const std::optional<store::Revision>& revision) {
  if (!revision) return {};
  analysis::CommitResults results{store::runs_of(reading.db(), revision->id),
                                  store::failures_of_revision(reading.db(), revision->id)};
  results.passed = Passes(reading.db(), revision->id, results.failures);
  return results;
}

// A new branch has no commits of its own to go by, so the project's latest stand in.
std::vector<store::Revision> commits_before(Reading& reading, const store::Revision& revision, std::size_t count) {
  std::vector<store::Revision> earlier;
  for (const std::string& branch : {revision.branch, std::string()}) {
    if (!earlier.empty()) break;
    earlier =
        store::list_revisions(reading.db(), reading.project().id, branch, {.limit = 50, .cursor = revision.id}).items;
    std::erase_if(earlier, [](const store::Revision& other) { return other.commit.empty(); });
  }
  earlier.resize(std::min(earlier.size(), count));
  return earlier;
}

std::vector<std::string> usual_jobs(Reading& reading, const store::Revision& revision) {
  std::vector<std::vector<Run>> recent;
  for (const store::Revision& earlier : commits_before(reading, revision, kCommitsThatSetJobs)) {
    recent.push_back(store::runs_of(reading.db(), earlier.id));
  }
  return analysis::common_jobs(recent);
}

}  // namespace

CommitGate gate_of(Reading& reading, const std::string& commit) {
  const std::optional<store::Revision> revision = store::find_revision(reading.db(), reading.project().id, commit);
  const ProjectConfig& settings = reading.settings();
  analysis::GateRules rules{
      .required_isa = settings.required_isa, .covers = reading.covers(), .rules_version = kRulesVersion};
  if (settings.required_jobs) {
    rules.required_jobs = *settings.required_jobs;
  } else if (revision) {
    rules.required_jobs = usual_jobs(reading, *revision);
  }
  const std::string& sha = revision ? revision->commit : commit;
  if (!sha.empty()) {
    rules.deliveries =
        store::list_deliveries(reading.db(), reading.project().id, {.commit = sha}, {.limit = 10'000}).items;
  }
  return {sha, analysis::decide_gate(results_of(reading, revision), rules)};
}

Comparison compare(Reading& reading, const std::string& base, const std::string& head) {
  const store::Revision after = reading.revision(head);
  std::optional<store::Revision> before;
  if (!base.empty()) {
    before = reading.revision(base);
  } else if (const auto earlier = commits_before(reading, after, 1); !earlier.empty()) {
    before = earlier.front();
  }
  return {before ? before->commit : "", after.commit,
          analysis::compare_commits(results_of(reading, before), results_of(reading, after))};
}

}  // namespace opflake::app
