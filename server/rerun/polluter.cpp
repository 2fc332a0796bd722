#include "server/rerun/polluter.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace opflake::rerun {
namespace {

using TestIndices = std::vector<std::size_t>;
using FailsAfter = std::function<bool(const TestIndices&)>;

// A failure that needs many tests together is not narrowed further than this many runs take it.
constexpr int kMostNarrowingRuns = 64;

// The last test to change each thing.
TestIndices suspects_in(std::span<const ResultInSuite> results) {
  TestIndices suspects;
  std::set<std::string> seen;
  for (const ResultInSuite& result : results | std::views::reverse) {
    const std::size_t known = seen.size();
    seen.insert(result.changed.begin(), result.changed.end());
    if (seen.size() > known) suspects.push_back(result.test);
  }
  return suspects;
}

// Leaves out ever smaller parts, as long as the failure stays.
TestIndices narrowed(TestIndices tests, const FailsAfter& fails_after) {
  int runs = 0;
  for (std::size_t part = tests.size(); part > 1;) {
    part = (part + 1) / 2;
    for (std::size_t from = 0; from < tests.size() && part < tests.size() && runs++ < kMostNarrowingRuns;) {
      TestIndices rest = tests;
      rest.erase(rest.begin() + from, rest.begin() + std::min(from + part, rest.size()));
      if (fails_after(rest)) {
        tests = std::move(rest);
      } else {
        from += part;
      }
    }
  }
  return tests;
}

}  // namespace

std::vector<ResultInSuite> run_after(Driver& driver, std::vector<std::size_t> earlier, std::size_t test,
                                     const Setting& setting, bool watch) {
  std::vector<ResultInSuite> results;
  ResultInSuite own{test, {.setting = setting, .text = "it was not reached"}};
  earlier.push_back(test);
  driver.run_pass({setting, std::move(earlier), watch, [&](ResultInSuite result) {
                     (result.test == test ? own : results.emplace_back()) = std::move(result);
                   }});
  results.push_back(std::move(own));
  return results;
}

Pollution PolluterSearch::find(const TestIndices& earlier, std::size_t test, const Setting& setting,
                               const IsFailure& is_failure) {
  const FailsAfter fails_after = [&](const TestIndices& tests) {
    return is_failure(run_after(driver_, tests, test, setting).back().trial);
  };
  // Twice more, and once without them, lest a test that fails by chance be blamed on whatever ran before it.
  const auto confirmed = [&](const TestIndices& tests) {
    const std::vector<ResultInSuite> results = run_after(driver_, tests, test, setting, true);
    if (!is_failure(results.back().trial) || !fails_after(tests) || fails_after({})) return Pollution{};
    std::set<std::string> changed;
    for (const ResultInSuite& result : std::span(results).first(results.size() - 1))
      changed.insert(result.changed.begin(), result.changed.end());
    if (tests.size() == 1 && std::ranges::count(known_, tests.front()) == 0) known_.push_back(tests.front());
    return Pollution{tests, {changed.begin(), changed.end()}};
  };

  for (const std::size_t polluter : known_) {
    if (std::ranges::count(earlier, polluter) > 0 && fails_after({polluter})) return confirmed({polluter});
  }
  const std::vector<ResultInSuite> again = run_after(driver_, earlier, test, setting, true);
  if (earlier.empty() || !is_failure(again.back().trial)) return {};
  const TestIndices suspects = suspects_in(std::span(again).first(again.size() - 1));
  for (const std::size_t suspect : suspects) {
    if (fails_after({suspect})) return confirmed({suspect});
  }
  // What a seed leads to depends on the draws since.
  for (const std::size_t suspect : suspects) {
    const TestIndices since(std::ranges::find(earlier, suspect), earlier.end());
    if (since.size() > 1 && fails_after(since)) return confirmed(narrowed(since, fails_after));
  }
  return confirmed(narrowed(earlier, fails_after));
}

}  // namespace opflake::rerun
