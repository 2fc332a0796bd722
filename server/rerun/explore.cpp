#include "server/rerun/explore.hpp"

#include <atomic>
#include <future>
#include <list>

#include "server/analysis/rerun/judge.hpp"
#include "server/assess/assess.hpp"
#include "server/rerun/descendants.hpp"
#include "server/rerun/tracing.hpp"
#include "server/rerun/workspace.hpp"

namespace opflake::rerun {
namespace {

struct TestInProgress {
  ExploredTest test;
  std::size_t stage = 0;
  std::vector<TrialOrder> orders;
};

// Orders point into the candidates, which a list leaves in place.
using TestsInProgress = std::list<TestInProgress>;

void run_round(Driver& driver, TestsInProgress& active, int jobs) {
  for (const bool alone : {false, true}) {
    Batch orders;
    for (TestInProgress& candidate : active) {
      for (TrialOrder& order : candidate.orders) {
        order.test = candidate.test.index;
        if (order.alone == alone) orders.push_back(&order);
      }
    }
    const std::vector<Batch> batches = driver.batches(orders);
    in_parallel(batches.size(), alone ? 1 : jobs, [&](std::size_t batch) { driver.run(batches[batch]); });
  }
}

void keep_trials(TestInProgress& candidate) {
  for (TrialOrder& order : std::exchange(candidate.orders, {}))
    std::ranges::move(order.trials, std::back_inserter(candidate.test.runs.trials));
}

}  // namespace

void explore(const RerunRequest& request, Driver& driver, const std::vector<std::size_t>& tests, bool failed_elsewhere,
             ProgressListener& listener, const std::function<void(ExploredTest)>& take) {
  // The parked want a start of the suite that others may come to want too, so they wait until the others are through.
  TestsInProgress waiting, active, parked;
  for (const std::size_t index : tests) waiting.push_back({{index, {driver.tests()[index].name}}});
  std::size_t done = 0;
  const auto plan = [&](TestsInProgress::iterator at, bool may_park) {
    at->orders = next_orders({at->test.runs, request.suite.cpus, request.effort, failed_elsewhere}, at->stage);
    if (at->orders.empty()) {
      at->test.finished = true;
      take(std::move(at->test));
      active.erase(at);
      ++done;
    } else if (may_park && driver.starts_anew(at->orders.back().setting)) {
      parked.splice(parked.end(), active, at);
    }
  };

  try {
    if (tests.size() > 1 && !failed_elsewhere) driver.expect({.process = 1});
    for (bool may_park = true; done < tests.size();) {
      listener.progress("experiments", done, tests.size());
      while (active.size() < driver.width() && !waiting.empty()) {
        active.splice(active.end(), waiting, waiting.begin());
        plan(std::prev(active.end()), may_park);
      }
      if (active.empty()) {
        active.swap(parked);
        may_park = false;
      }
      run_round(driver, active, request.suite.jobs);
      for (auto at = active.begin(); at != active.end();) {
        keep_trials(*at);
        plan(at++, may_park);
      }
      reap_orphans();
    }
  } catch (const Stopped&) {
    for (TestsInProgress* left : {&parked, &active, &waiting}) {
      for (TestInProgress& candidate : *left) {
        keep_trials(candidate);
        take(std::move(candidate.test));
      }
    }
  }
}

Finding finding_of(const RerunRequest& request, const ExploredTest& test) {
  const std::string& name = test.runs.test;
  JudgedTest judged = judge_reruns(test.runs, request.suite.cpus,
                                   [&](const Trial& trial) { return assess(failure_of(name, trial)).finding; });
  Finding& finding = judged.finding;
  finding.reproducer = reproducer_of(request, name, judged.failing.value_or(Setting{}));
  std::vector<std::string>& evidence = finding.verdict.evidence;
  if (std::string parting = parting_of(test.runs, request.suite.cpus); !parting.empty())
    evidence.push_back(std::move(parting));
  evidence.insert(evidence.end(), request.caveats.begin(), request.caveats.end());
  if (!test.finished) evidence.emplace_back("Its experiments were stopped before their end.");
  return finding;
}

bool fails_alone(const TestRuns& runs) {
  return std::ranges::any_of(runs.trials, [](const Trial& trial) { return trial.failed() && trial.repeat == 0; });
}

bool is_skip(const Trial& trial) { return !trial.ran() || (!trial.failed() && trial.text == "xfail"); }

void in_parallel(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers(std::min(threads, count));
  for (auto& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (std::size_t number = 0; (number = next++) < count;) work(number);
    });
  }
  for (auto& worker : workers) worker.get();
}

}  // namespace opflake::rerun
