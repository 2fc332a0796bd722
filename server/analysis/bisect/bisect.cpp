#include "server/analysis/bisect/bisect.hpp"

#include <algorithm>
#include <cmath>

#include "server/analysis/bisect/wording.hpp"

namespace opflake::bisect {
namespace {

// Errors differ by a factor of two or so from seed to seed.
constexpr double kLeastRise = 4;  // between the ends of a range, for a jump to be looked for
constexpr double kLeastJump = 2;  // at one commit; anything less is a creep
constexpr int kErrorsAtAnEnd = 3;
// How often a commit found in these ways is also the one at which the test began to fail. Not always: a commit may
// merely change what a seed draws, or raise an error that stays within its bound.
constexpr double kTrustInASeed = 0.9;
constexpr double kTrustInAJump = 0.7;
constexpr double kTrustInAnotherTest = 0.8;

double median_of(const std::vector<double>& sorted) { return sorted[sorted.size() / 2]; }

struct FoundJump {
  ErrorJump jump;
  SearchResult search;
};

// The size that parts the errors at the good commit from those at the question's last, if these are clearly greater.
std::optional<double> dividing_error(StepLog& step_log, const Question& question) {
  const int good = step_log.graph().good();
  for (int wanted = 1;; ++wanted) {
    const std::vector<double> low = errors_at(step_log, question, good),
                              high = errors_at(step_log, question, question.last);
    if (low.empty() || high.empty() || !(median_of(high) > kLeastRise * median_of(low))) return std::nullopt;
    if (wanted == kErrorsAtAnEnd) {
      if (high.front() <= low.back()) return std::nullopt;
      if (std::isinf(high.front())) return std::numeric_limits<double>::max();
      return low.back() > 0 ? std::sqrt(low.back()) * std::sqrt(high.front()) : high.front() / kLeastRise;
    }
    if (std::ssize(low) < kErrorsAtAnEnd) visit(step_log, question, {good, kErrorsAtAnEnd - 1});
    if (std::ssize(high) < kErrorsAtAnEnd) visit(step_log, question, {question.last, kErrorsAtAnEnd - 1});
  }
}

std::optional<FoundJump> find_jump(StepLog& step_log, Question question, int last) {
  const CommitGraph& graph = step_log.graph();
  if (!graph.is_suspect(last) || step_log.is_spent()) return std::nullopt;
  question.last = last;
  question.clue.reset();
  question.error_above = dividing_error(step_log, question);
  if (!question.error_above) return std::nullopt;
  SearchResult found = search(step_log, question);
  const std::optional<int> commit = found.culprit();
  if (!commit || graph.parents(*commit).empty()) return std::nullopt;
  const std::vector<double> before = errors_at(step_log, question, graph.parents(*commit).front());
  const std::vector<double> after = errors_at(step_log, question, *commit);
  if (before.empty() || after.empty() || median_of(after) < kLeastJump * median_of(before)) return std::nullopt;
  return FoundJump{{graph.at(*commit).hash, graph.at(*commit).subject, median_of(before), median_of(after),
                    step_log.log().back().of_bound},
                   std::move(found)};
}

// The test whose error grew most from the good commit to the bad one.
std::string most_grown(const StepLog& step_log) {
  std::map<std::string, double> at_bad;
  std::pair<double, std::string> most;
  for (const LoggedRun& run : step_log.log()) {
    if (!run.error) continue;
    if (run.commit == step_log.graph().bad()) {
      at_bad.try_emplace(run.test, *run.error);
    } else if (at_bad[run.test] > *run.error) {
      most = std::max(most, {at_bad[run.test] / *run.error, run.test});
    }
  }
  return most.second;
}

BisectionFacts without_failure(StepLog& step_log, const Conditions& cell) {
  const CommitGraph& graph = step_log.graph();
  if (std::ranges::none_of(step_log.log(), [](const LoggedRun& run) { return run.error.has_value(); })) return {};
  step_log.take(graph.good(), {.test = step_log.goal().test, .runs = {cell}});
  const Question question{.test = most_grown(step_log), .cell = cell};
  std::optional<FoundJump> found = find_jump(step_log, question, graph.bad());
  if (!found) return {};
  return {.test = question.test, .search = std::move(found->search), .jump = found->jump};
}

BisectionFacts with_failure(StepLog& step_log, const Symptom& symptom) {
  const CommitGraph& graph = step_log.graph();
  BisectionFacts found{.symptom = symptom, .test = symptom.first.test};
  Question question{.test = found.test, .cell = symptom.first.conditions, .last = graph.bad()};
  visit(step_log, question, {graph.good(), 1});

  // A flake takes many runs at each commit. A seed that always fails, or the size of the error, takes one, and then
  // the failure rate need only bear that answer out.
  if (const std::optional<int> likely = graph.suspect_named(step_log.goal().likely_commit)) {
    question.clue = {*likely, kTrustInAnotherTest};
  } else if (symptom.follows_seed) {
    Question on_its_seed = question;
    on_its_seed.keeps_seed = true;
    if (const auto commit = search(step_log, on_its_seed).culprit()) question.clue = {*commit, kTrustInASeed};
  } else if (const std::optional<FoundJump> jump = find_jump(step_log, question, graph.bad())) {
    question.clue = {*jump->search.culprit(), kTrustInAJump};
    found.jump = jump->jump;
  }
  found.search = search(step_log, question);

  const std::optional<int> culprit = found.search.culprit();
  if (!culprit) return found;
  for (const int parent : graph.parents(*culprit)) {
    if (const std::optional<FoundJump> earlier = find_jump(step_log, question, parent)) {
      found.jump = earlier->jump;
      return found;
    }
  }
  // One that came later did not happen while the test passed.
  if (found.jump && found.jump->commit != graph.at(*culprit).hash) found.jump.reset();
  return found;
}

}  // namespace

Conclusion find_first_bad(const SearchSpace& space, const Goal& goal, const TakeStep& take_step) {
  StepLog step_log(space, goal, take_step);
  const std::optional<Symptom> symptom = survey(step_log, space.cpus);
  return conclude(step_log, symptom ? with_failure(step_log, *symptom) : without_failure(step_log, {space.cpus.at(0)}));
}

}  // namespace opflake::bisect
