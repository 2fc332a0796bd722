#include "server/analysis/bisect/survey.hpp"

#include <algorithm>
#include <array>

namespace opflake::bisect {
namespace {

constexpr int kRepeatsOfASeed = 4;

/// One pass of the survey. Together they miss a flake of 5% less than once in a thousand.
struct SurveyPass {
  enum { usual_cell, other_cells, new_processes } where;
  int first_seed;
  int seeds;
};
constexpr auto kSurveyPasses = std::to_array<SurveyPass>({{SurveyPass::usual_cell, 0, 8},
                                                          {SurveyPass::other_cells, 0, 1},
                                                          {SurveyPass::usual_cell, 8, 56},
                                                          {SurveyPass::other_cells, 1, 16},
                                                          {SurveyPass::new_processes, 64, 24},
                                                          {SurveyPass::usual_cell, 88, 64}});
constexpr int kFirstUnusedSeed = 152;

class Surveyor {
 public:
  Surveyor(StepLog& step_log, const std::vector<std::string>& cpus)
      : step_log_(step_log), cpus_(cpus), usual_{cpus.at(0)} {}

  std::optional<Symptom> find() {
    for (const SurveyPass& pass : kSurveyPasses) {
      std::vector<Conditions> runs;
      for (const Conditions& cell : cells_of(pass)) {
        if (!is_left_out(cell))
          std::ranges::copy(on_seeds(cell, pass.first_seed, pass.seeds), std::back_inserter(runs));
      }
      if (std::optional<Symptom> symptom = first_new_failure(std::move(runs))) return examined(std::move(*symptom));
    }
    return old_failure_;
  }

 private:
  std::vector<Conditions> cells_of(const SurveyPass& pass) const {
    if (pass.where == SurveyPass::usual_cell) return {usual_};
    if (pass.where == SurveyPass::new_processes) return {{.cpu = usual_.cpu, .hash_seed = 1}};
    std::vector<Conditions> cells;
    for (const std::string& cpu : cpus_) {
      if (cpu != usual_.cpu) cells.push_back({cpu});
      if (has_onednn_) cells.push_back({.cpu = cpu, .onednn = false});
    }
    for (const int threads : {1, 4}) cells.push_back({.cpu = usual_.cpu, .threads = threads});
    return cells;
  }

  BisectStepResult take(int commit, const std::string& test, const std::vector<Conditions>& runs) {
    return step_log_.take(commit,
                          {.test = test, .ignored = test.empty() ? ignored_ : decltype(ignored_)(), .runs = runs});
  }

  static std::vector<TestResult> failures_in(BisectStepResult result) {
    std::erase_if(result.results, [](const TestResult& seen) { return seen.failure.empty(); });
    return std::move(result.results);
  }

  // A step may end before all of its runs are made.
  std::optional<Symptom> first_new_failure(std::vector<Conditions> runs) {
    const int bad = step_log_.graph().bad();
    while (!runs.empty() && !step_log_.is_spent() && !step_log_.skipped.contains(bad)) {
      const BisectStepResult result = take(bad, step_log_.goal().test, runs);
      if (result.runs == 0) break;
      has_onednn_ = has_onednn_ || result.has_onednn;
      for (const TestResult& seen : result.results) tests_.insert(seen.test);
      std::vector<TestResult> failures = failures_in(result);
      const Conditions last = runs[result.runs - 1];
      if (!failures.empty() && (tests_.size() > 1 || !in_same_cell(last, usual_))) set_aside_old(failures, last);
      if (!failures.empty()) {
        Symptom symptom{{failures[0], bad, last}};
        for (std::size_t i = 1; i < failures.size(); ++i) symptom.other_tests.push_back(failures[i].test);
        return symptom;
      }
      runs.erase(runs.begin(), runs.begin() + result.runs);
      std::erase_if(runs, [&](const Conditions& run) { return is_left_out(run); });
    }
    return std::nullopt;
  }

  bool is_left_out(const Conditions& run) const {
    return std::ranges::any_of(broken_cells_, [&](const Conditions& cell) { return in_same_cell(run, cell); });
  }

  // A test or cell that fails at the good commit too would hide the others, so it is the subject only if none fails.
  void set_aside_old(std::vector<TestResult>& failures, const Conditions& conditions) {
    for (const TestResult& old : failures_in(take(step_log_.graph().good(), step_log_.goal().test, {conditions}))) {
      const auto same = std::ranges::find(failures, old.test, &TestResult::test);
      if (same == failures.end()) continue;
      if (!old_failure_) old_failure_ = Symptom{{*same, step_log_.graph().bad(), conditions}};
      tests_.size() > 1 ? ignored_.push_back(old.test) : broken_cells_.push_back(conditions);
      failures.erase(same);
    }
  }

  Symptom examined(Symptom symptom) {
    const LoggedRun& first = symptom.first;
    const Conditions& cell = first.conditions;
    if (cell == usual_) return symptom;
    int repeats = 0;
    while (repeats < kRepeatsOfASeed && !failures_in(take(first.commit, first.test, {cell})).empty()) ++repeats;
    symptom.follows_seed = repeats == kRepeatsOfASeed && cell.seed != 0;
    if (repeats == kRepeatsOfASeed || in_same_cell(cell, usual_)) return symptom;

    // It fails by chance, so it may be chance too that it first did in an unusual cell.
    const std::vector<Conditions> runs = on_seeds(usual_, kFirstUnusedSeed, 48);
    const std::vector<TestResult> failures = failures_in(take(first.commit, first.test, runs));
    if (!failures.empty()) symptom.first = {failures[0], first.commit, runs[failures[0].run]};
    return symptom;
  }

  StepLog& step_log_;
  const std::vector<std::string>& cpus_;
  Conditions usual_;
  bool has_onednn_ = false;
  std::set<std::string> tests_;
  std::vector<std::string> ignored_;
  std::vector<Conditions> broken_cells_;
  std::optional<Symptom> old_failure_;
};

}  // namespace

std::optional<Symptom> survey(StepLog& step_log, const std::vector<std::string>& cpus) {
  return Surveyor(step_log, cpus).find();
}

std::vector<Conditions> on_seeds(const Conditions& cell, int first, int count) {
  std::vector<Conditions> runs(count, cell);
  for (Conditions& run : runs) {
    run.seed = first++;
    if (run.hash_seed != 0) run.hash_seed = run.seed;
  }
  return runs;
}

bool in_same_cell(const Conditions& left, const Conditions& right) {
  return left.cpu == right.cpu && left.onednn == right.onednn && left.threads == right.threads &&
         (left.hash_seed == 0) == (right.hash_seed == 0);
}

}  // namespace opflake::bisect
