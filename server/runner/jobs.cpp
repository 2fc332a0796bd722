#include "server/runner/jobs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/bisect/step.hpp"
#include "server/runner/mirror.hpp"
#include "server/runner/testbed.hpp"
#include "server/shell/quoting.hpp"
#include "storage/json/bisection.hpp"
#include "storage/json/records.hpp"
#include "storage/json/trial.hpp"
#include "storage/model/words.hpp"

namespace opflake::runner {
namespace {

constexpr std::size_t kMostNameBytes = 4096;

struct RerunAtCommit {
  std::string test;
  std::string commit;
};
BOOST_DESCRIBE_STRUCT(RerunAtCommit, (), (test, commit))

struct BisectRequest {
  std::string good;
  std::string bad;
  std::optional<bisect::BisectStep> step;
};
BOOST_DESCRIBE_STRUCT(BisectRequest, (), (good, bad, step))

Finding rerun_one(const Runner& runner, const Testbed& testbed, const std::string& test) {
  if (const auto& problem = testbed.build_problem()) throw InputError(*problem);
  if (test.empty() || test.size() > kMostNameBytes || test.find('\0') != std::string::npos)
    throw InputError("no runner lists a test of that name");
  std::vector<std::string> words{"rerun", "--json", "--quiet", "--only=" + test,
                                 fmt::format("--output-kb={}", runner.output_limit_kb)};
  for (const std::string& profile : runner.profiles) words.push_back("--cpu=" + profile);
  const auto report = json::from_text<std::map<std::string, json::value>>(testbed.run_opflake(std::move(words)));
  auto findings = json::decode<std::vector<Finding>>(report.at("findings"));
  if (findings.empty()) throw InputError("the runner skips it");
  return std::move(findings.front());
}

bisect::BisectStepResult take_step(const Runner& runner, const RunnerHost& site, const bisect::BisectStep& step,
                                   const std::stop_token& stop) {
  std::vector<std::string> words{"bisect", "--step=" + json::to_text(step)};
  // A profile can be a path, so a message may only choose among the runner's own.
  for (const std::string& cpu : bisect::usable_cpus(runner.profiles)) {
    if (std::ranges::count(step.runs, cpu, &bisect::Conditions::cpu) > 0) words.push_back("--cpu=" + cpu);
  }
  if (words.size() == 2) throw InputError("this host's runner has none of the CPUs of the step");
  const Deadline start = after({});
  const Testbed testbed(runner, site, step.commit, stop);
  if (const auto& problem = testbed.build_problem()) return {.problem = *problem};
  try {
    auto result = json::from_text<bisect::BisectStepResult>(testbed.run_opflake(std::move(words)));
    result.seconds = std::chrono::duration<double>(after({}) - start).count();
    return result;
  } catch (const InputError& error) {
    return {.problem = error.what()};
  }
}

}  // namespace

std::string try_out(const Runner& runner, const RunnerHost& site) {
  const Sandbox sandbox(runner, site, {});
  if (runner.builds_commits()) check_repository(runner);
  return fmt::format("{} in {}, isolated by {}", shell_line(runner.command),
                     runner.builds_commits() ? "each commit's own build" : runner.folder, name_of(runner.isolation));
}

std::string rerun_request(std::string_view test, std::string_view commit) {
  return json::to_text(RerunAtCommit{std::string(test), std::string(commit)});
}

std::string run_rerun(const Runner& runner, const RunnerHost& site, std::string_view request,
                      const std::stop_token& stop) {
  const auto [test, commit] = json::from_text<RerunAtCommit>(request);
  const Testbed testbed(runner, site, commit, stop);
  const Testbed::CheckedOut before = testbed.contents();
  rerun::JobResult result{.commit = before.commit, .protocol = rerun::kProtocol};
  try {
    result.finding = rerun_one(runner, testbed, test);
  } catch (const InputError& error) {
    result.problem = error.what();
  }
  const Testbed::CheckedOut afterwards = testbed.contents();
  result.dirty = before.dirty || afterwards.dirty || afterwards.commit != before.commit;
  return json::to_text(result);
}

std::string bisect_request(std::string_view good, std::string_view bad, const std::optional<bisect::BisectStep>& step) {
  return json::to_text(BisectRequest{std::string(good), std::string(bad), step});
}

std::string run_bisect(const Runner& runner, const RunnerHost& site, std::string_view request,
                       const std::stop_token& stop) {
  const auto asked = json::from_text<BisectRequest>(request);
  if (!runner.builds_commits()) throw InputError("this host's runner has no repository");
  if (asked.step) return json::to_text(take_step(runner, site, *asked.step, stop));
  const Mirror mirror(runner, site, stop);
  bisect::SearchSpace space{mirror.listed_commit(asked.good), mirror.listed_commit(asked.bad)};
  space.commits = mirror.git().commits_between(space.good, space.bad);
  space.cpus = bisect::usable_cpus(runner.profiles);
  return json::to_text(space);
}

}  // namespace opflake::runner
