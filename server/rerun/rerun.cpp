#include "server/rerun/rerun.hpp"

#include <fmt/format.h>

#include <atomic>
#include <future>

#include "server/analysis/rerun/judge.hpp"
#include "server/assess/assess.hpp"
#include "server/rerun/descendants.hpp"
#include "storage/model/errors.hpp"
#include "storage/model/words.hpp"

namespace opflake::rerun {
namespace {

Cpu cpu_as(const cpu::Profile& profile, std::optional<cpu::Method> method) {
  Cpu row{profile.name,
          {.cpu = profile.model_name, .vendor = vendor_name(profile.vendor), .isa = cpu::level_of(profile)}};
  try {
    const cpu::Disguise disguise = cpu::choose_disguise(profile, method);
    row.method = name_of(disguise.method);
    row.proof = disguise.proof;
  } catch (const InputError& refusal) {
    row.proof = refusal.what();
  }
  return row;
}

std::unique_ptr<Driver> driver_for(const Request& request) {
  return request.kind == RunnerKind::pytest ? pytest_driver(request.suite)
                                            : process_driver(request.suite, request.kind);
}

// By index in the listing. A name from outside is only ever compared with the listed ones.
std::map<std::size_t, TestRuns> chosen_tests(Driver& driver, const std::string& only) {
  std::map<std::size_t, TestRuns> chosen;
  const std::vector<Listed>& tests = driver.tests();
  for (std::size_t i = 0; i < tests.size(); ++i) {
    if (!only.empty() && only != tests[i].name) continue;
    chosen[i] = {tests[i].name};
    if (!tests[i].problem.empty()) chosen[i].trials = {{.outcome = Outcome::error, .text = tests[i].problem}};
  }
  if (chosen.empty())
    throw InputError(fmt::format("the command lists no test{}{}", only.empty() ? "s" : " named ", only));
  return chosen;
}

void run_orders(Driver& driver, std::vector<Order>& orders, int jobs) {
  std::map<Setting, std::vector<Order*>> by_lane;
  for (Order& order : orders) by_lane[driver.lane_of(order.setting)].push_back(&order);
  std::vector<std::span<Order* const>> lanes;
  lanes.reserve(by_lane.size());
  for (const auto& [key, lane] : by_lane) lanes.emplace_back(lane);
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers(std::min<std::size_t>(jobs, lanes.size()));
  for (auto& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (std::size_t lane = 0; (lane = next++) < lanes.size();) driver.run(lanes[lane]);
    });
  }
  for (auto& worker : workers) worker.get();
  reap_orphans();
}

void run_stage(const Stage& stage, const Request& request, Driver& driver, std::map<std::size_t, TestRuns>& tests) {
  for (;;) {
    std::vector<Order> orders;
    std::size_t tests_left = 0, trials = 0;
    for (auto& [index, runs] : tests) {
      if (!driver.tests()[index].problem.empty()) continue;
      std::vector<Order> wanted = stage.next({runs, request.suite.cpus, request.effort});
      tests_left += !wanted.empty();
      for (Order& order : wanted) {
        order.test = index;
        trials += order.repeats;
        orders.push_back(std::move(order));
      }
    }
    if (orders.empty()) return;
    if (request.progress) request.progress(stage.name, tests_left, trials);
    run_orders(driver, orders, stage.alone ? 1 : request.jobs);
    for (Order& order : orders) std::ranges::move(order.trials, std::back_inserter(tests[order.test].trials));
  }
}

std::string reproducer_of(const Request& request, const std::string& test, const Setting& setting) {
  const Cpu& as = request.suite.cpus[setting.cpu];
  std::vector<std::string> words{"opflake", "rerun", "--once", "--cpu", as.profile};
  const auto add = [&](const char* option, int value) {
    if (value != 0) words.insert(words.end(), {option, std::to_string(value)});
  };
  if (as.method == name_of(cpu::Method::emulation)) words.emplace_back("--emulate");
  if (!setting.onednn) words.emplace_back("--no-onednn");
  add("--threads", setting.threads);
  add("--seed", setting.seed);
  add("--hash-seed", setting.process);
  if (request.kind != kind_of(request.suite.command))
    words.insert(words.end(), {"--runner", std::string(name_of(request.kind))});
  if (request.kind != RunnerKind::command) words.push_back("--only=" + test);
  words.emplace_back("--");
  words.insert(words.end(), request.suite.command.begin(), request.suite.command.end());
  return shell_line(words);
}

}  // namespace

std::vector<Cpu> choose_cpus(const std::vector<std::string>& profiles, std::optional<cpu::Method> method) {
  std::vector<Cpu> cpus;
  const std::vector<std::string> usual{"host", "skylake-x", "haswell", "ivybridge"};
  for (const std::string& name : profiles.empty() ? usual : profiles) {
    const cpu::Profile profile = cpu::find_profile(name);
    if (std::ranges::count(cpus, profile.name, &Cpu::profile) == 0) cpus.push_back(cpu_as(profile, method));
  }
  const auto first = std::ranges::find_if(cpus, [](const Cpu& row) { return !row.method.empty(); });
  if (first == cpus.end()) throw InputError(cpus.front().proof);
  std::rotate(cpus.begin(), first, first + 1);
  return cpus;
}

Results rerun_tests(const Request& request) {
  std::unique_ptr<Driver> driver = driver_for(request);
  std::map<std::size_t, TestRuns> tests = chosen_tests(*driver, request.only);
  for (const Stage& stage : stages()) run_stage(stage, request, *driver, tests);
  driver.reset();

  Results results;
  for (const auto& [index, runs] : tests) {
    ++results.counts.total;
    if (std::ranges::none_of(runs.trials, &Trial::ran)) {
      ++results.counts.skipped;
      continue;
    }
    const std::string& name = runs.test;
    Judgement judged = judge_reruns(runs, request.suite.cpus,
                                    [&](const Trial& trial) { return assess({name, {{.text = trial.text}}}).finding; });
    results.counts.failed += judged.failing.has_value();
    judged.finding.reproducer = reproducer_of(request, name, judged.failing.value_or(Setting{}));
    results.findings.push_back(std::move(judged.finding));
  }
  return results;
}

std::vector<TestRuns> run_once(const Request& request, const Setting& setting) {
  const std::unique_ptr<Driver> driver = driver_for(request);
  std::vector<TestRuns> results;
  for (auto& [index, runs] : chosen_tests(*driver, request.only)) {
    std::vector<Order> orders{{.test = index, .setting = setting}};
    if (runs.trials.empty()) {
      run_orders(*driver, orders, 1);
      runs.trials = std::move(orders.front().trials);
    }
    results.push_back(std::move(runs));
  }
  return results;
}

}  // namespace opflake::rerun
