#include "server/analysis/history/outcomes.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace opflake::analysis {

std::string main_branch_of(std::span<const Commit> commits) {
  constexpr auto kCustomary = name_list("main", "master", "develop", "trunk");
  std::map<std::string_view, int> counts;
  for (const Commit& commit : commits) {
    if (std::ranges::count(kCustomary, commit.branch)) ++counts[commit.branch];
  }
  if (counts.empty()) {
    for (const Commit& commit : commits) ++counts[commit.branch];
  }
  const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  return most == counts.end() ? "" : std::string(most->first);
}

namespace history {
namespace {

bool says_less_than(const Setup& vague, const Setup& full) {
  Setup known = full;
  Machine& machine = known.machine;
  for (const auto text : {&Machine::cpu, &Machine::vendor, &Machine::onednn_version}) {
    if ((vague.machine.*text).empty()) (machine.*text).clear();
  }
  if (!vague.machine.isa) machine.isa.reset();
  if (!vague.machine.onednn) machine.onednn.reset();
  return vague.job == full.job && vague.machine == machine && machine != full.machine;
}

bool ran_side_by_side(const SetupOutcomes& outcomes, int failing, int passing) {
  std::map<int, int> last_commit{{failing, -1}, {passing, -1}};
  int balance = 0;
  for (const SetupOutcome& outcome : outcomes) {
    if (outcome.setup != failing && outcome.setup != passing) continue;
    last_commit[outcome.setup] = outcome.commit;
    balance += 2 * (last_commit[failing] == last_commit[passing]) - (outcome.setup == failing);
  }
  return balance >= 0;
}

}  // namespace

SetupOutcomes outcomes_of(const Timeline& timeline, std::span<const Observation> observations) {
  SetupOutcomes outcomes;
  outcomes.reserve(observations.size());
  std::vector<int> latest(timeline.setups.size(), -1);
  for (const Observation& seen : observations) {
    if (!seen.passed && seen.class_ == Class::infrastructure) continue;
    int& index = latest[seen.setup];
    if (index < 0 || outcomes[index].commit != seen.commit) {
      index = static_cast<int>(outcomes.size());
      outcomes.push_back({.commit = seen.commit, .setup = seen.setup, .failed_first = !seen.passed});
    }
    ++(seen.passed ? outcomes[index].attempts.passes : outcomes[index].attempts.failures);
  }
  return outcomes;
}

std::vector<int> fold_setups(const Timeline& timeline, SetupOutcomes& outcomes) {
  const int count = static_cast<int>(timeline.setups.size());
  std::vector<Tally> tallies(count);
  for (const SetupOutcome& outcome : outcomes) tallies[outcome.setup] += outcome.attempts;
  std::vector<int> folded(count);
  std::iota(folded.begin(), folded.end(), 0);
  for (int full = 0; full < count; ++full) {
    if (tallies[full].failures == 0 || tallies[full].passes > 0) continue;
    for (int vague = 0; vague < count && folded[full] == full; ++vague) {
      if (tallies[vague].failures > 0 || tallies[vague].passes == 0) continue;
      if (says_less_than(timeline.setups[vague], timeline.setups[full]) && !ran_side_by_side(outcomes, full, vague)) {
        folded[full] = vague;
      }
    }
  }
  for (SetupOutcome& outcome : outcomes) outcome.setup = folded[outcome.setup];
  return folded;
}

Line main_line(const Timeline& timeline) {
  const std::string main = timeline.main_branch.empty() ? main_branch_of(timeline.commits) : timeline.main_branch;
  Line line(timeline.commits.size());
  std::ranges::transform(timeline.commits, line.begin(),
                         [&](const Commit& commit) { return commit.branch.empty() || commit.branch == main; });
  return line;
}

Line branch_line(const Timeline& timeline, const Line& main, int commit) {
  Line line(main.size());
  bool forked = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const bool own = timeline.commits[i].branch == timeline.commits[commit].branch;
    forked = forked || own;
    line[i] = static_cast<char>(forked ? own : main[i] != 0);
  }
  return line;
}

SetupOutcomes on_line(const SetupOutcomes& outcomes, const Line& line) {
  SetupOutcomes kept = outcomes;
  std::erase_if(kept, [&](const SetupOutcome& outcome) { return !line[outcome.commit]; });
  return kept;
}

SetupOutcomes on_side(const SetupOutcomes& outcomes, const Sides& sides, Side side) {
  SetupOutcomes kept = outcomes;
  std::erase_if(kept, [&](const SetupOutcome& outcome) { return sides[outcome.setup] != side; });
  return kept;
}

Tally all_attempts(std::span<const SetupOutcome> outcomes) {
  Tally tally;
  for (const SetupOutcome& outcome : outcomes) tally += outcome.attempts;
  return tally;
}

}  // namespace history
}  // namespace opflake::analysis
