#include "server/rerun/sweep.hpp"

#include <fmt/format.h>

#include <mutex>
#include <set>

#include "server/rerun/explore.hpp"
#include "server/rerun/fragile.hpp"
#include "server/rerun/suite_failure.hpp"
#include "server/rerun/workspace.hpp"
#include "storage/model/margins.hpp"

namespace opflake::rerun {
namespace {

// A pass cannot be split without changing the order. So three passes on two cores all run at once, rather than leave a
// core idle during the third.
std::size_t passes_at_once(std::size_t passes, std::size_t jobs) {
  const std::size_t waves = std::max<std::size_t>(passes / jobs, 1);
  return (passes + waves - 1) / waves;
}

class Sweeper {
 public:
  Sweeper(const RerunRequest& request, ProgressListener& listener)
      : request_(request), listener_(listener), driver_(driver_for(request)), search_(*driver_) {
    for (const std::size_t index : chosen_tests(*driver_, request))
      sweep_.tests.push_back(driver_->tests()[index].name);
    sweep_.has_onednn = driver_->has_onednn();
    for (const bool onednn : {true, false}) {
      for (std::size_t cpu = 0; cpu < request.suite.cpus.size(); ++cpu) {
        if (!request.suite.cpus[cpu].method || !(onednn || sweep_.has_onednn)) continue;
        sweep_.passes.push_back({.setting = {.cpu = cpu, .onednn = onednn},
                                 .outcomes = std::vector<std::optional<Outcome>>(sweep_.tests.size())});
      }
    }
  }

  Sweep run() && {
    const Deadline start = after({});
    run_passes();
    const std::chrono::duration<double> spent = after({}) - start;
    examine_failures();
    sweep_.fragile = fragile_tests(request_, *driver_, sweep_, unseeded_, spent, listener_);
    count();
    return std::move(sweep_);
  }

 private:
  void run_passes() try {
    const std::size_t passes = sweep_.passes.size();
    const std::size_t at_once = driver_->overlaps_passes() ? passes_at_once(passes, request_.suite.jobs) : 1;
    in_parallel(passes, at_once, [&](std::size_t number) {
      PassResult& pass = sweep_.passes[number];
      pass.problem = driver_->run_pass(
          {.setting = pass.setting, .take = [&](ResultInSuite result) { keep(pass, std::move(result)); }});
      pass.finished = true;
    });
  } catch (const Stopped&) {
    return;
  }

  void keep(PassResult& pass, ResultInSuite result) {
    const std::scoped_lock lock(mutex_);
    const Trial& trial = result.trial;
    if (!pass.outcomes[result.test]) pass.order.push_back(result.test);
    // A runner that repeats its tests reports each several times.
    if (pass.failures.contains(result.test)) return;
    pass.outcomes[result.test] = is_skip(trial) ? Outcome::skip : trial.outcome;
    if (trial.margin >= kLeastKeptMargin && !is_skip(trial)) pass.margins[result.test] = trial.margin;
    if (pass.setting == Setting{} && !is_skip(trial) && std::ranges::count(trial.hints, Hint::draws) > 0)
      unseeded_[result.test] = trial.seconds;
    if (trial.failed()) {
      if (failing_.insert(result.test).second)
        listener_.note(
            fmt::format("{} failed as {}", sweep_.tests[result.test], place_of(request_.suite, pass.setting)));
      pass.failures[result.test] = std::move(result.trial);
    }
    listener_.progress("suite", ++results_, sweep_.passes.size() * sweep_.tests.size());
  }

  void examine_failures() {
    std::map<std::size_t, Finding> findings;
    const auto conclude = [&](const ExploredTest& test) {
      if (!test.finished) sweep_.results.unfinished.push_back(test.runs.test);
      const Finding& finding = findings[test.index] = explain_failure(request_, sweep_, search_, test);
      lend_measurements(test, finding, sweep_);
      listener_.found(finding);
    };
    // Finding a polluter can take as long as the suite does, so the other findings come first.
    std::vector<ExploredTest> ordered;
    explore(request_, *driver_, {failing_.begin(), failing_.end()}, true, listener_, [&](ExploredTest test) {
      if (fails_alike_alone(request_, sweep_, test)) return conclude(test);
      ordered.push_back(std::move(test));
    });
    for (std::size_t done = 0; done < ordered.size(); ++done) {
      listener_.progress("order", done, ordered.size());
      conclude(ordered[done]);
    }
    for (auto& [index, finding] : findings) sweep_.results.findings.push_back(std::move(finding));
    if (auto job = job_failure(request_, sweep_))
      listener_.found(sweep_.results.findings.emplace_back(std::move(*job)));
  }

  void count() {
    std::vector<bool> reached(sweep_.tests.size()), ran(sweep_.tests.size());
    for (const PassResult& pass : sweep_.passes) {
      for (const std::size_t test : pass.order) {
        reached[test] = true;
        if (pass.outcomes[test] != Outcome::skip) ran[test] = true;
      }
    }
    sweep_.results.counts = {.total = std::ssize(sweep_.tests),
                             .failed = std::ssize(failing_),
                             .skipped = std::ranges::count(reached, true) - std::ranges::count(ran, true)};
  }

  const RerunRequest& request_;
  ProgressListener& listener_;
  std::unique_ptr<Driver> driver_;
  PolluterSearch search_;
  Sweep sweep_;
  std::mutex mutex_;
  std::size_t results_ = 0;
  std::set<std::size_t> failing_;
  std::map<std::size_t, double> unseeded_;  // with the seconds that each took
};

}  // namespace

Sweep sweep_suite(const RerunRequest& request, ProgressListener& listener) { return Sweeper(request, listener).run(); }

}  // namespace opflake::rerun
