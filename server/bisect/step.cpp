#include "server/bisect/step.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "probes/cpu/profile.hpp"
#include "server/assess/assess.hpp"
#include "server/rerun/driver.hpp"
#include "server/system/files.hpp"
#include "storage/model/errors.hpp"

namespace opflake::bisect {
namespace {

// No run begins after this, so that an interruption loses little and other work gets its turn.
constexpr std::chrono::seconds kLongestStep{60};
// The first asks for a skip, as it does of `git bisect run`. With the others, a shell says that it found no program.
constexpr std::array kStatusesOfNoTest{125, 126, 127};

double seconds_since(Deadline start) { return std::chrono::duration<double>(after({}) - start).count(); }

std::string failure_of(const rerun::Trial& trial) {
  if (!trial.failed()) return "";
  static const RE2 kException(R"((?m)^(?:E +)?(?:\w+\.)*(\w+(?:Error|Exception))\b)");
  re2::StringPiece rest(trial.text);
  std::string last;
  for (std::string name; RE2::FindAndConsume(&rest, kException, &name);) last = name;
  // A script that builds and then tests has only its status to show which of the two failed.
  const std::string status = trial.status == 0 || trial.signal != 0 ? "" : fmt::format(" with status {}", trial.status);
  return fmt::format("{}{}{}{}", name_of(trial.outcome), status, last.empty() ? "" : ": ", last);
}

// pytest's plugin gives the error of a pass only as a share of its bound, so that is the measure of its failures too.
std::optional<double> share_of_bound(const rerun::Trial& trial) {
  if (!trial.failed()) return trial.margin;
  const std::optional<rerun::TrialComparison>& failed = trial.comparison;
  if (!failed || failed->structural) return std::nullopt;
  return std::max(1.0, failed->error / failed->bound);
}

std::optional<double> printed_error(const std::string& test, const rerun::Trial& trial) {
  // The readers of assertions know only failures, and a program that states its error does so when it passes too.
  static const RE2 kStated(
      R"((?is).*(?:err(?:or)?|diff(?:erence)?)(?: is| of| ?[:=])? *(\d+(?:\.\d*)?(?:e[-+]?\d+)?|nan|inf)\b)");
  double stated = 0;
  if (RE2::PartialMatch(trial.text, kStated, &stated)) return stated;
  if (!trial.failed()) return std::nullopt;
  const std::optional<ErrorFigure> figure = assess(failure_of(test, trial)).finding.error;
  return figure ? std::optional(std::abs(figure->value)) : std::nullopt;
}

/// The tests as one CPU. Each CPU has a process of its own, and only one at a time is kept in memory.
class TestsOnCpu {
 public:
  TestsOnCpu(const BisectStep& step, rerun::Suite suite, const std::string& cpu, rerun::RunnerKind kind)
      : suite_(std::move(suite)), is_pytest_(kind == rerun::RunnerKind::pytest) {
    std::erase_if(suite_.cpus, [&](const rerun::Cpu& row) { return row.profile != cpu || !row.method; });
    suite_.scratch = scratch_.path();
    try {
      if (suite_.cpus.empty()) throw InputError("this host cannot run as " + cpu);
      driver_ = is_pytest_ ? rerun::pytest_driver(suite_) : rerun::process_driver(suite_, kind);
      choose_tests(step);
    } catch (const InputError& error) {
      // pytest was asked for a file or test that this commit lacks.
      if (!RE2::PartialMatch(error.what(), "ERROR: (file or directory )?not found: ")) problem_ = error.what();
    }
  }

  const std::string& problem() const { return problem_; }
  bool is_empty() const { return chosen_.empty(); }

  /// Adds the run's results. False if a test failed.
  bool run(const Conditions& conditions, BisectStepResult& result) try {
    bool passed = true;
    for (const std::size_t index : chosen_) {
      const std::string& name = driver_->tests()[index].name;
      const rerun::Trial trial = trial_of(index, conditions, result.runs == 0);
      if (std::ranges::count(kStatusesOfNoTest, trial.status) > 0)
        throw InputError(fmt::format("the command ended with status {}\n{}", trial.status, trial.text));
      if (!trial.ran()) continue;
      passed = passed && !trial.failed();
      result.has_onednn = result.has_onednn || trial.onednn_switch;
      result.test_seconds += trial.seconds;
      if (trial.failed() || result.runs == 0 || chosen_.size() == 1)
        result.results.push_back({result.runs, name, failure_of(trial),
                                  is_pytest_ ? share_of_bound(trial) : printed_error(name, trial), is_pytest_});
    }
    return passed;
  } catch (const InputError& error) {
    problem_ = error.what();
    chosen_.clear();
    return true;
  }

 private:
  void choose_tests(const BisectStep& step) {
    const std::vector<rerun::ListedTest>& tests = driver_->tests();
    for (std::size_t i = 0; i < tests.size(); ++i) {
      const std::string& name = tests[i].name;
      if (step.test.empty() ? std::ranges::count(step.ignored, name) == 0 : name == step.test) chosen_.push_back(i);
    }
    const auto broken = std::ranges::find_if(tests, &rerun::ListedTest::uncollected);
    if (chosen_.empty() && broken != tests.end())
      problem_ = "its tests cannot be collected\n" + trial_of(broken - tests.begin(), {}, false).text;
  }

  rerun::Trial trial_of(std::size_t index, const Conditions& conditions, bool survey) {
    rerun::TrialOrder order{.test = index,
                            .setting = {.onednn = conditions.onednn,
                                        .threads = conditions.threads,
                                        .seed = conditions.seed,
                                        .process = conditions.hash_seed},
                            .survey = survey};
    driver_->run(std::array{&order});
    return std::move(order.trials.at(0));
  }

  TempDir scratch_;
  rerun::Suite suite_;
  bool is_pytest_;
  std::unique_ptr<rerun::Driver> driver_;
  std::vector<std::size_t> chosen_;
  std::string problem_;
};

}  // namespace

std::vector<std::string> usable_cpus(std::vector<std::string> profiles) {
  const cpu::Profile host = cpu::host_profile();
  if (profiles.empty()) profiles = {"host", "cascadelake", "skylake-x", "haswell", "ivybridge", "nehalem"};
  std::erase_if(profiles,
                [&](const std::string& name) { return !cpu::missing_features(cpu::find_profile(name), host).empty(); });
  if (profiles.empty()) throw InputError("this host cannot run as any of those CPUs");
  return profiles;
}

BisectStepResult run_step(const BisectStep& step, const rerun::Suite& suite, std::optional<rerun::RunnerKind> kind) {
  const Deadline start = after({});
  const bool one_cpu = std::ranges::count(step.runs, step.runs.at(0).cpu, &Conditions::cpu) == std::ssize(step.runs);
  BisectStepResult result;
  std::optional<TestsOnCpu> tests;
  for (bool passed = true; passed && result.runs < std::ssize(step.runs); ++result.runs) {
    if (result.runs > 0 && after({}) > start + kLongestStep) break;
    const Conditions& conditions = step.runs[result.runs];
    if (!tests || conditions.cpu != step.runs[result.runs - 1].cpu)
      tests.emplace(step, suite, conditions.cpu, kind.value_or(rerun::kind_of(suite.command)));
    passed = tests->run(conditions, result);
    // Among several CPUs, one on which the tests do not start is merely passed over.
    if (one_cpu && tests->is_empty()) return {.problem = tests->problem()};
  }
  result.seconds = seconds_since(start);
  return result;
}

}  // namespace opflake::bisect
