#include "server/rerun/rerun.hpp"

#include "server/rerun/explore.hpp"
#include "server/rerun/polluter.hpp"
#include "storage/model/errors.hpp"

namespace opflake::rerun {
namespace {

Cpu cpu_as(const cpu::Profile& profile, std::optional<cpu::Method> method) {
  Cpu row{profile.name,
          {.cpu = profile.model_name, .vendor = vendor_name(profile.vendor), .isa = cpu::level_of(profile)}};
  try {
    const cpu::ChosenMethod chosen = cpu::choose_method(profile, method);
    row.method = chosen.method;
    row.proof = chosen.proof;
  } catch (const InputError& refusal) {
    row.proof = refusal.what();
  }
  return row;
}

}  // namespace

std::vector<Cpu> choose_cpus(const std::vector<std::string>& profiles, std::optional<cpu::Method> method) {
  std::vector<Cpu> cpus;
  const std::vector<std::string> usual{"host", "skylake-x", "haswell", "ivybridge"};
  for (const std::string& name : profiles.empty() ? usual : profiles) {
    const cpu::Profile profile = cpu::find_profile(name);
    if (std::ranges::count(cpus, profile.name, &Cpu::profile) == 0) cpus.push_back(cpu_as(profile, method));
  }
  const auto first = std::ranges::find_if(cpus, [](const Cpu& row) { return row.method.has_value(); });
  if (first == cpus.end()) throw InputError(cpus.front().proof);
  std::rotate(cpus.begin(), first, first + 1);
  return cpus;
}

RerunResults rerun_tests(const RerunRequest& request, ProgressListener& listener) {
  const std::unique_ptr<Driver> driver = driver_for(request);
  RerunResults results;
  std::map<std::size_t, Finding> findings;
  explore(request, *driver, chosen_tests(*driver, request), false, listener, [&](const ExploredTest& test) {
    const std::vector<Trial>& trials = test.runs.trials;
    const bool failed = fails_alone(test.runs);
    ++results.counts.total;
    if (!test.finished) results.unfinished.push_back(test.runs.test);
    if (!failed && !test.finished) return;
    if (std::ranges::all_of(trials, is_skip)) {
      ++results.counts.skipped;
      return;
    }
    results.counts.failed += failed;
    listener.found(findings[test.index] = finding_of(request, test));
  });
  for (auto& [index, finding] : findings) results.findings.push_back(std::move(finding));
  return results;
}

std::vector<TestRuns> run_once(const RerunRequest& request, const Setting& setting,
                               const std::vector<std::string>& after) {
  const std::unique_ptr<Driver> driver = driver_for(request);
  std::vector<std::size_t> earlier;
  for (RerunRequest named = request; const std::string& name : after) {
    named.only = name;
    earlier.push_back(chosen_tests(*driver, named).front());
  }
  std::vector<TestRuns> results;
  for (const std::size_t index : chosen_tests(*driver, request)) {
    TrialOrder order{.test = index, .setting = setting};
    if (earlier.empty()) {
      driver->run(Batch{&order});
    } else {
      order.trials = {run_after(*driver, earlier, index, setting).back().trial};
    }
    results.push_back({driver->tests()[index].name, std::move(order.trials)});
  }
  return results;
}

}  // namespace opflake::rerun
