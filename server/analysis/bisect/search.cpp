#include "server/analysis/bisect/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "server/analysis/bisect/survey.hpp"

namespace opflake::bisect {
namespace {

constexpr int kFirstFreshSeed = 1000;      // above those of the survey
constexpr int kOtherFailuresToSkip = 3;    // a race may crash in one run and give a wrong result in the next
constexpr int kMissesOfNoTest = 1000;      // a test that is not there is as good as one that passed this often
constexpr double kSureOfNoChange = 0.95;   // blames nobody, so it needs less
constexpr double kUsualBrokenStretch = 3;  // commits in a row that do not build

bool is_relevant(const LoggedRun& run, const Question& question) {
  if (run.test != question.test) return false;
  return question.keeps_seed ? run.conditions == question.cell : in_same_cell(run.conditions, question.cell);
}

// The ways in which the test fails at the bad commit. Any other failure, such as an import error, says nothing.
std::set<std::string> sought_failures(const StepLog& step_log, const Question& question) {
  std::set<std::string> failures;
  for (const LoggedRun& run : step_log.log()) {
    if (run.commit == step_log.graph().bad() && run.test == question.test) failures.insert(run.failure);
  }
  return failures;
}

// Nothing for a run that does not bear on the question.
std::optional<bool> is_hit(const TestResult& run, const Question& question, const std::set<std::string>& sought) {
  if (!run.failure.empty() && !sought.contains(run.failure)) return std::nullopt;
  if (!question.error_above) return !run.failure.empty();
  return run.error ? std::optional(!(*run.error <= *question.error_above)) : std::nullopt;
}

class Searcher {
 public:
  Searcher(StepLog& step_log, const Question& question)
      : step_log_(step_log), graph_(step_log.graph()), question_(question), in_scope_(graph_.ancestors(question.last)) {
    in_scope_[graph_.good()] = true;
    for (int commit = 0; commit < graph_.size(); ++commit)
      prior_.push_back(in_scope_[commit] && graph_.is_suspect(commit));
    if (const auto& clue = question.clue)
      prior_[clue->commit] += std::reduce(prior_.begin(), prior_.end()) * clue->chance / (1 - clue->chance);
  }

  SearchResult run() {
    for (;;) {
      SearchResult result{.seen = sightings()};
      const Belief belief(graph_, prior_, result.seen);
      if (belief.in_no_change() >= kSureOfNoChange) return {.confidence = belief.in_no_change(), .seen = result.seen};

      const std::vector<double> testable = chances_of_testing(result.seen);
      result.suspects = inseparable_from(likeliest(belief), testable);
      for (const int commit : result.suspects) result.confidence += belief.in(commit);
      // The model is right on average over its priors. Half of the allowed doubt is kept for rates that they slight.
      const bool sure = 1 - result.confidence <= (1 - step_log_.goal().confidence) / 2;
      const std::optional<RunsAtCommit> next =
          sure ? confirmation(result, testable) : belief.best_visit(testable, step_log_.overhead());
      if (sure && !next) return result;
      if (!next || step_log_.is_spent()) return likely_range(belief, std::move(result.seen));
      visit(step_log_, question_, *next);
      visited_.insert(next->commit);
    }
  }

 private:
  std::vector<HitCounts> sightings() const {
    std::vector<HitCounts> seen(graph_.size());
    const std::set<std::string> sought = sought_failures(step_log_, question_);
    std::set<std::pair<int, int>> seeds;
    for (const LoggedRun& run : step_log_.log()) {
      if (!in_scope_[run.commit] || !is_relevant(run, question_)) continue;
      // The repeats of one seed are not a sample of all seeds, nor is a seed that was chosen for failing.
      const bool chosen = run.conditions.seed < kFirstFreshSeed && run.commit != graph_.bad();
      if (!question_.keeps_seed && (chosen || !seeds.emplace(run.commit, run.conditions.seed).second)) continue;
      if (const std::optional<bool> hit = is_hit(run, question_, sought)) seen[run.commit] += {*hit, !*hit};
    }
    for (const int commit : step_log_.without_test) seen[commit].misses += in_scope_[commit] * kMissesOfNoTest;
    return seen;
  }

  // Commits that do not build come in stretches, so the neighbours of one are worth less.
  std::vector<double> chances_of_testing(const std::vector<HitCounts>& seen) const {
    std::vector<double> chances(in_scope_.begin(), in_scope_.end());
    for (const int commit : visited_) {
      if (seen[commit].runs() == 0) chances[commit] = 0;
    }
    for (const int commit : step_log_.without_test) chances[commit] = 0;
    for (const auto& [broken, why] : step_log_.skipped) {
      chances[broken] = 0;
      for (const int way : {-1, 1}) {
        for (int near = broken + way; near >= 0 && near < graph_.size() && seen[near].runs() == 0; near += way) {
          const double distance = std::abs(near - broken);
          chances[near] = std::min(chances[near], distance / (distance + kUsualBrokenStretch));
        }
      }
    }
    return chances;
  }

  int likeliest(const Belief& belief) const {
    int best = question_.last;
    for (int commit = 0; commit < graph_.size(); ++commit) {
      if (belief.in(commit) > belief.in(best)) best = commit;
    }
    return best;
  }

  // The commits that have the same testable descendants as this one, so that no run can tell them from it.
  std::vector<int> inseparable_from(int leader, const std::vector<double>& testable) const {
    const auto witnesses = [&](int commit) {
      std::vector<bool> found = graph_.descendants(commit);
      for (int i = commit; i < graph_.size(); ++i)
        found[i] = found[i] && (testable[i] > 0 || step_log_.without_test.contains(i));
      return found;
    };
    const std::vector<bool> wanted = witnesses(leader);
    const int first_witness = std::ranges::find(wanted, true) - wanted.begin();
    std::vector<int> alike;
    for (int commit = 0; commit < graph_.size(); ++commit) {
      const bool may_be = prior_[commit] > 0 && (testable[commit] == 0 || commit == first_witness);
      if (commit == leader || (may_be && witnesses(commit) == wanted)) alike.push_back(commit);
    }
    return alike;
  }

  // The model could name a commit without having seen it fail or its parents pass.
  std::optional<RunsAtCommit> confirmation(const SearchResult& result, const std::vector<double>& testable) const {
    const int last = result.suspects.back();
    if (testable[last] > 0 && result.seen[last].hits == 0) return RunsAtCommit{last, 16};
    for (const int parent : graph_.parents(result.suspects.front())) {
      if (testable[parent] > 0 && result.seen[parent].misses == 0) return RunsAtCommit{parent, 1};
    }
    return std::nullopt;
  }

  SearchResult likely_range(const Belief& belief, std::vector<HitCounts> seen) const {
    std::vector<int> commits(graph_.size());
    std::iota(commits.begin(), commits.end(), 0);
    std::ranges::stable_sort(commits, std::greater(), [&](int commit) { return belief.in(commit); });
    SearchResult result{.ran_out = true, .seen = std::move(seen)};
    for (const int commit : commits) {
      if (prior_[commit] == 0 || result.confidence >= step_log_.goal().confidence * (1 - belief.in_no_change())) break;
      result.suspects.push_back(commit);
      result.confidence += belief.in(commit);
    }
    std::ranges::sort(result.suspects);
    return result;
  }

  StepLog& step_log_;
  const CommitGraph& graph_;
  const Question& question_;
  std::vector<bool> in_scope_;
  std::vector<double> prior_;
  std::set<int> visited_;
};

}  // namespace

SearchResult search(StepLog& step_log, const Question& question) { return Searcher(step_log, question).run(); }

void visit(StepLog& step_log, const Question& question, const RunsAtCommit& visit) {
  const int commit = visit.commit, good = step_log.graph().good();
  if (step_log.skipped.contains(commit)) return;
  const BisectStepResult result = step_log.take(
      commit, {.test = question.test,
               .runs = question.keeps_seed ? std::vector(visit.runs, question.cell)
                                           : on_seeds(question.cell, kFirstFreshSeed + step_log.runs(), visit.runs)});
  if (!result.problem.empty()) return;
  if (result.results.empty()) {
    if (commit == good || step_log.without_test.contains(good)) {
      step_log.without_test.insert(commit);
    } else {
      step_log.skipped[commit] = "the test is missing or skipped there";
    }
    return;
  }
  const std::set<std::string> sought = sought_failures(step_log, question);
  HitCounts usable;
  for (const LoggedRun& run : step_log.log()) {
    const bool is_usable = !run.failed() || sought.contains(run.failure);
    if (run.commit == commit && run.test == question.test) usable += {is_usable, !is_usable};
  }
  if (usable.hits > 0 || usable.runs() == 0) return;
  // One failure at the bad commit may not have shown all of its ways.
  if (!std::exchange(step_log.has_resampled_bad, true)) {
    for (int i = 0; i < kOtherFailuresToSkip; ++i) bisect::visit(step_log, question, {step_log.graph().bad(), 16});
  }
  if (usable.misses < kOtherFailuresToSkip) return bisect::visit(step_log, question, visit);
  step_log.skipped[commit] = fmt::format("the test fails in another way there ({})", result.results.back().failure);
}

std::vector<double> errors_at(const StepLog& step_log, const Question& question, int commit) {
  std::vector<double> errors;
  for (const LoggedRun& run : step_log.log()) {
    if (run.commit == commit && run.error && is_relevant(run, question))
      errors.push_back(std::isnan(*run.error) ? INFINITY : *run.error);
  }
  std::ranges::sort(errors);
  return errors;
}

}  // namespace opflake::bisect
