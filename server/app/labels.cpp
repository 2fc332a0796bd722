#include "server/app/labels.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace opflake::app {
namespace {

struct FailureAt {
  analysis::FailurePlace place;
  const FailureFacts* facts = nullptr;
};

// Where history finds only chance, or nothing, it says the same of every failure on the main branch.
bool finds_only_chance(const analysis::HistoryVerdict& overall) {
  const Verdict& verdict = overall.verdict;
  const bool plain = verdict.class_ == Class::nondeterministic || verdict.class_ == Class::inconclusive;
  return plain && verdict.also.empty() && overall.first_bad_commit.empty();
}

// Each setup's failures, in stretches of one branch during which no setup went from passing to failing or back. What
// history says can change only where something did.
std::vector<std::vector<FailureAt>> steady_stretches(const TestHistory& history) {
  struct LineResults {
    std::map<int, bool> passes;                      // by setup
    std::map<int, std::vector<FailureAt>> failures;  // likewise
  };
  std::vector<std::vector<FailureAt>> stretches;
  const auto end_stretch = [&](LineResults& line) {
    for (auto& [setup, failures] : line.failures) stretches.push_back(std::move(failures));
    line.failures.clear();
  };
  std::map<std::string_view, LineResults> lines;
  const auto& [observations, failures] = history.observed;
  for (std::size_t i = 0; i < observations.size(); ++i) {
    const analysis::Observation& seen = observations[i];
    LineResults& line = lines[history.window.timeline.commits[seen.commit].branch];
    bool& passes = line.passes.try_emplace(seen.setup, !seen.passed).first->second;
    if (std::exchange(passes, seen.passed) != seen.passed) end_stretch(line);
    if (failures[i]) line.failures[seen.setup].push_back({{seen.commit, seen.setup}, failures[i]});
  }
  for (auto& [branch, line] : lines) end_stretch(line);
  return stretches;
}

using PlaceJudge = std::function<analysis::HistoryVerdict(analysis::FailurePlace)>;

bool say_the_same(const analysis::HistoryVerdict& one, const analysis::HistoryVerdict& other) {
  return one.verdict.class_ == other.verdict.class_ && one.verdict.also == other.verdict.also;
}

// A stretch whose ends agree is taken to agree throughout.
void label_stretch(std::span<const FailureAt> stretch, const PlaceJudge& judge, std::unordered_map<Id, Label>& labels) {
  const std::optional first = judge(stretch.front().place);
  if (stretch.size() > 1 && !say_the_same(*first, judge(stretch.back().place))) {
    label_stretch(stretch.first(stretch.size() / 2), judge, labels);
    label_stretch(stretch.subspan(stretch.size() / 2), judge, labels);
    return;
  }
  for (const FailureAt& failure : stretch) labels.emplace(failure.facts->id, label_of(*failure.facts, first));
}

}  // namespace

Label label_of(const FailureFacts& failure, const std::optional<analysis::HistoryVerdict>& history) {
  const Judgement& own = failure.own;
  const Verdict shown = in_light_of(
      {.class_ = own.class_, .severity = own.severity, .basis = own.basis, .cleared = own.cleared}, history);
  return {shown.class_, shown.severity};
}

std::unordered_map<Id, Label> labels_in_window(const TestHistory& history,
                                               const std::optional<analysis::HistoryVerdict>& overall) {
  std::unordered_map<Id, Label> labels;
  if (!overall) return labels;
  const analysis::Timeline& timeline = history.window.timeline;
  PlaceJudge judge;
  for (const std::vector<FailureAt>& stretch : steady_stretches(history)) {
    if (finds_only_chance(*overall) && timeline.commits[stretch.front().place.commit].branch == timeline.main_branch) {
      for (const FailureAt& failure : stretch) labels.emplace(failure.facts->id, label_of(*failure.facts, overall));
      continue;
    }
    if (!judge) judge = analysis::judge_of_places(timeline, history.observed.observations, history.bisections);
    label_stretch(stretch, judge, labels);
  }
  return labels;
}

}  // namespace opflake::app
