#include "server/rerun/fragile.hpp"

#include <fmt/format.h>

#include <mutex>

#include "server/rerun/explore.hpp"
#include "server/rerun/workspace.hpp"

namespace opflake::rerun {
namespace {

constexpr double kFragileMargin = 0.5;
// Other seeds may add this share to the time of the suite's passes, and a small suite gets some time anyway.
constexpr double kShareForSeeds = 0.1;
constexpr double kLeastSecondsForSeeds = 1;
// A test that takes too long for this many is not tried. They would miss a failure rate of a third once in 25.
constexpr int kFewestSeeds = 8;

struct SeedTally {
  int passes = 0;
  std::vector<int> failing;
};

// The quickest tests, as many as the time allows.
std::vector<std::size_t> affordable_tests(const std::map<std::size_t, double>& unseeded, double seconds) {
  std::vector<std::pair<double, std::size_t>> by_cost;
  by_cost.reserve(unseeded.size());
  for (const auto& [test, cost] : unseeded) by_cost.emplace_back(cost, test);
  std::ranges::sort(by_cost);
  std::vector<std::size_t> tests;
  for (const auto& [cost, test] : by_cost) {
    seconds -= cost * kFewestSeeds;
    if (seconds < 0) break;
    tests.push_back(test);
  }
  std::ranges::sort(tests);
  return tests;
}

std::map<std::size_t, SeedTally> try_seeds(const RerunRequest& request, Driver& driver,
                                           const std::vector<std::size_t>& tests, double seconds,
                                           ProgressListener& listener) {
  std::map<std::size_t, SeedTally> tallies;
  std::mutex mutex;
  const Deadline deadline = after(std::chrono::milliseconds(static_cast<std::int64_t>(seconds * 1000)));
  const std::size_t seeds = tests.empty() ? 0 : request.effort.trials - 1;
  try {
    in_parallel(seeds, request.suite.jobs, [&](std::size_t number) {
      const int seed = static_cast<int>(number) + 1;
      if (seed > kFewestSeeds && after({}) > deadline) return;
      driver.run_pass({.setting = {.seed = seed}, .tests = tests, .take = [&](const ResultInSuite& result) {
                         const std::scoped_lock lock(mutex);
                         SeedTally& tally = tallies[result.test];
                         tally.passes += result.trial.outcome == Outcome::pass;
                         if (result.trial.failed()) tally.failing.push_back(seed);
                         listener.progress("other seeds", number, seeds);
                       }});
    });
  } catch (const Stopped&) {
    return tallies;
  }
  return tallies;
}

}  // namespace

std::vector<FragileTest> fragile_tests(const RerunRequest& request, Driver& driver, const Sweep& sweep,
                                       const std::map<std::size_t, double>& unseeded,
                                       std::chrono::duration<double> suite_time, ProgressListener& listener) {
  const auto failed = [&](const auto& entry) {
    return std::ranges::any_of(sweep.passes,
                               [&](const PassResult& pass) { return pass.failures.contains(entry.first); });
  };
  std::map<std::size_t, double> candidates = unseeded;
  std::erase_if(candidates, failed);
  const double seconds = std::max(kLeastSecondsForSeeds, kShareForSeeds * suite_time.count());
  const std::vector<std::size_t> tried = affordable_tests(candidates, seconds * request.suite.jobs);
  if (tried.size() < candidates.size()) {
    listener.note(fmt::format("{} of the {} tests with unseeded inputs are too slow to be tried on other seeds",
                              candidates.size() - tried.size(), candidates.size()));
  }

  std::map<std::size_t, FragileTest> found;
  for (const PassResult& pass : sweep.passes) {
    for (const auto& entry : pass.margins) {
      if (entry.second <= kFragileMargin || failed(entry) || entry.second <= found[entry.first].margin) continue;
      found[entry.first] = {sweep.tests[entry.first], entry.second, place_of(request.suite, pass.setting)};
    }
  }
  for (const auto& [test, tally] : try_seeds(request, driver, tried, seconds, listener)) {
    // One that never passes here needs some test that was left out, which says nothing of seeds.
    if (tally.passes == 0 || (tally.failing.empty() && !found.contains(test))) continue;
    FragileTest& fragile = found[test];
    fragile.test = sweep.tests[test];
    fragile.failing_seeds = std::ssize(tally.failing);
    fragile.seeds = 1 + tally.passes + fragile.failing_seeds;
    if (!tally.failing.empty())
      fragile.reproducer = reproducer_of(request, fragile.test, {.seed = std::ranges::min(tally.failing)});
  }
  std::vector<FragileTest> listed;
  listed.reserve(found.size());
  for (auto& [test, fragile] : found) listed.push_back(std::move(fragile));
  std::ranges::stable_sort(listed, std::greater(),
                           [](const FragileTest& test) { return std::pair(test.failing_seeds, test.margin); });
  return listed;
}

}  // namespace opflake::rerun
