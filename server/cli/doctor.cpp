#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "probes/cpu/method.hpp"
#include "server/app/local_workers.hpp"
#include "server/cli/settings.hpp"
#include "server/fleet/fleet.hpp"
#include "server/runner/jobs.hpp"
#include "storage/json/replay.hpp"
#include "storage/model/levels.hpp"
#include "storage/model/words.hpp"

namespace opflake::cli {
namespace {

constexpr const char* kDoctorCase = R"({"opcase": 1, "name": "doctor", "op": "matmul", "seed": 1,
  "inputs": {"src": {"dtype": "f32", "shape": [32, 64], "uniform": [-1, 1]},
             "weights": {"dtype": "f32", "shape": [64, 32], "uniform": [-1, 1]}}})";

/// `unavailable` is this host's nature; `broken` is for the operator to mend.
enum class Health { ok, unavailable, broken };
constexpr auto names_of(Health) { return name_list("ok", "unavailable", "broken"); }

struct HealthCheck {
  std::string name;
  Health status = Health::ok;
  std::string detail;
};
BOOST_DESCRIBE_STRUCT(HealthCheck, (), (name, status, detail))

struct HealthSection {
  const char* key;
  const char* heading;
  std::vector<HealthCheck> checks;
};

/// `attempt` gives the detail, or throws the reason.
template <class Attempt>
HealthCheck tried(const std::string& name, Health otherwise, Attempt attempt) try {
  return {name, Health::ok, attempt()};
} catch (const std::exception& error) {
  return {name, otherwise, error.what()};
}

HealthCheck check_of(const Cell& cell) {
  HealthCheck check{fmt::format("{} {}", name_of(cell.isa), name_of(cell.backend))};
  if (!cell.onednn_version.empty()) check.name += " " + cell.onednn_version;
  if (cell.status == CellStatus::pass) return {check.name, Health::ok, cell.kernel};
  if (cell.status == CellStatus::unavailable || cell.status == CellStatus::unsupported)
    return {check.name, Health::unavailable, cell.detail};
  return {check.name, Health::broken, fmt::format("{}: {}", name_of(cell.status), cell.detail)};
}

std::vector<HealthCheck> check_replays(const Config& config) try {
  const Replay replay = replay::Pool(app::pool_options(config))
                            .run({.opcase = kDoctorCase, .isas = levels_of(kWorkerFamily), .trials = 1});
  std::vector<HealthCheck> checks(replay.cells.size());
  std::ranges::transform(replay.cells, checks.begin(), check_of);
  if (std::ranges::count(checks, Health::ok, &HealthCheck::status) == 0)
    checks.push_back({"probes", Health::broken, "no cell could be run"});
  return checks;
} catch (const std::exception& error) {
  return {{"probes", Health::broken, error.what()}};
}

std::vector<HealthCheck> check_profiles() {
  std::vector<HealthCheck> checks;
  for (const cpu::Profile& profile : cpu::builtin_profiles()) {
    checks.push_back(tried(profile.name, Health::unavailable, [&] {
      const cpu::ChosenMethod chosen = cpu::choose_method(profile);
      return fmt::format("by {}: {}", name_of(chosen.method), chosen.proof);
    }));
  }
  checks.push_back(tried("--emulate", Health::unavailable, [] {
    return cpu::choose_method(cpu::find_profile("ivybridge"), cpu::Method::emulation).proof;
  }));
  return checks;
}

std::vector<HealthCheck> check_settings(const Config& config) {
  std::vector<HealthCheck> checks;
  for (const std::string& name : std::views::keys(config.projects)) {
    if (!config.project(name).runner) continue;
    checks.push_back(tried("runner of " + name, Health::broken,
                           [&] { return runner::try_out(*config.project(name).runner, config.site_of(name)); }));
  }
  if (!config.nats.url.empty())
    checks.push_back(tried("NATS", Health::broken, [&] { return fleet::check_broker(config.nats); }));
  return checks;
}

class DoctorCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {settings_.file_option(), settings_.nats_option(), {"--json", "Print one JSON object", &json_}};
  }

  int run() override {
    const Config config = settings_.load();
    const cpu::Profile host = cpu::host_profile();
    // Posing forks, so it comes before anything that starts a thread.
    std::vector<HealthCheck> profiles = check_profiles();
    const std::vector<HealthSection> subjects{
        {"replay", "Op cases (a small matmul was run in each cell)", check_replays(config)},
        {"profiles", "CPUs that your tests can run as", std::move(profiles)},
        {"settings", "Configuration", check_settings(config)}};
    json::object report{{"cpu", host.model_name}};
    std::string text = fmt::format("{} ({})\n", host.model_name, cpu::describe(host));
    bool broken = false;
    for (const HealthSection& subject : subjects) {
      report[subject.key] = json::encode(subject.checks);
      if (!subject.checks.empty()) text += fmt::format("\n{}\n", subject.heading);
      for (const HealthCheck& check : subject.checks) {
        text += fmt::format("  {:25} {:12} {}\n", check.name, name_of(check.status), check.detail);
        broken |= check.status == Health::broken;
      }
    }
    fmt::print("{}", json_ ? json::print(report) + "\n" : text);
    return broken ? 1 : 0;
  }

 private:
  Settings settings_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace opflake::cli
