#include "server/rerun/sweep.hpp"

#include <fmt/format.h>

#include <fstream>

#include "server/cli/console.hpp"
#include "server/cli/sweep_upload.hpp"
#include "server/rerun/sweep_report.hpp"
#include "storage/model/errors.hpp"

namespace opflake::rerun {
BOOST_DESCRIBE_STRUCT(FragileTest, (), (test, margin, place, seeds, failing_seeds, reproducer))
}

namespace opflake::cli {
namespace {

constexpr int kNotAllTried = 3;
constexpr std::size_t kMostFragileLines = 20;

std::size_t not_run_in(const rerun::PassResult& pass) {
  return pass.finished && pass.problem.empty() ? 0 : std::ranges::count(pass.outcomes, std::optional<rerun::Outcome>());
}

json::object pass_json(const rerun::Suite& suite, const rerun::PassResult& pass) {
  const rerun::Cpu& cpu = suite.cpus[pass.setting.cpu];
  return {{"cpu", cpu.profile},
          {"isa", json::encode(cpu.machine.isa)},
          {"method", cpu.method_name()},
          {"onednn", pass.setting.onednn},
          {"passed", std::ranges::count(pass.outcomes, std::optional(rerun::Outcome::pass))},
          {"failed", pass.failures.size()},
          {"skipped", std::ranges::count(pass.outcomes, std::optional(rerun::Outcome::skip))},
          {"not_run", not_run_in(pass)}};
}

std::string fragile_line(const rerun::FragileTest& fragile) {
  std::vector<std::string> signs;
  if (fragile.margin > 0)
    signs.push_back(fmt::format("uses {:.0f}% of its bound as {}", std::floor(100 * fragile.margin), fragile.place));
  if (fragile.failing_seeds > 0)
    signs.push_back(
        fmt::format("fails on {} of {} seeds: {}", fragile.failing_seeds, fragile.seeds, fragile.reproducer));
  return fmt::format("  {} {}", fragile.test, fmt::join(signs, ", and "));
}

std::vector<std::string> closing_lines(const rerun::Suite& suite, const rerun::Sweep& sweep) {
  std::vector<std::string> lines;
  if (!sweep.fragile.empty()) lines.emplace_back("These passed, but may not tomorrow:");
  for (const rerun::FragileTest& fragile :
       std::span(sweep.fragile).first(std::min(kMostFragileLines, sweep.fragile.size())))
    lines.push_back(fragile_line(fragile));
  if (sweep.fragile.size() > kMostFragileLines)
    lines.push_back(fmt::format("  and {} more, which --json lists", sweep.fragile.size() - kMostFragileLines));
  for (const rerun::Cpu& cpu : suite.cpus) {
    if (!cpu.method) lines.push_back(fmt::format("Not run as {}: this host cannot run as that CPU.", cpu.profile));
  }
  for (const rerun::PassResult& pass : sweep.passes) {
    if (not_run_in(pass) == 0) continue;
    const auto first = std::ranges::find(pass.outcomes, std::optional<rerun::Outcome>()) - pass.outcomes.begin();
    lines.push_back(fmt::format("Not run as {}: {} of {} tests, from {} on.", rerun::place_of(suite, pass.setting),
                                not_run_in(pass), sweep.tests.size(), sweep.tests[first]));
  }
  const auto cleared =
      std::ranges::count_if(sweep.results.findings, [](const Finding& one) { return one.verdict.cleared; });
  if (cleared > 0)
    lines.push_back(fmt::format("Cleared as rounding: {} of the {} findings.", cleared, sweep.results.findings.size()));
  return lines;
}

class SweepCommand : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> own{{"--budget SECONDS", "Stop after this long, and say what was not tried", &budget_},
                            {"--junit FILE", "Also write the results as JUnit XML", &junit_},
                            {"--upload", "Send each CPU's results to the daemon, as the options below say", &uploads_}};
    std::ranges::move(upload_.options(), std::back_inserter(own));
    return options_.with(std::move(own));
  }

  int run() override try {
    options_.check("sweep");
    if (budget_ && budget_ < 1) throw InputError("--budget must be at least 1");
    // Now, so that a wrong path costs no sweep, and an older report cannot be taken for this one's.
    if (!junit_.empty()) write_report("");
    rerun::RerunRequest request = options_.request();
    if (uploads_) upload_.prepare();
    Console console(options_, request);
    const rerun::Sweep sweep = sweep_in_workspace(request, console);

    json::array passes;
    for (const rerun::PassResult& pass : sweep.passes) passes.push_back(pass_json(request.suite, pass));
    console.finish(sweep.results, {{"passes", passes}, {"fragile", json::encode(sweep.fragile)}},
                   closing_lines(request.suite, sweep));
    if (!junit_.empty()) write_report(rerun::junit_of_findings(sweep));
    const bool stored = !uploads_ || upload(request.suite, sweep);
    const bool blocked =
        !stored || std::ranges::any_of(sweep.results.findings, [](const Finding& one) { return !one.verdict.cleared; });
    return status_of_signal().value_or(blocked ? 1 : tried_all(request.suite, sweep) ? 0 : kNotAllTried);
  } catch (const rerun::Stopped& stop) {
    fmt::print(stderr, "opflake: {}\n", stop.what());
    return status_of_signal().value_or(kNotAllTried);
  }

 private:
  // The default CPUs are whichever of them this host can stand for, but one that is named must be run.
  bool tried_all(const rerun::Suite& suite, const rerun::Sweep& sweep) const {
    const auto is_unavailable = [](const rerun::Cpu& cpu) { return !cpu.method; };
    return sweep.is_whole() && (options_.profiles.empty() || std::ranges::none_of(suite.cpus, is_unavailable));
  }

  rerun::Sweep sweep_in_workspace(rerun::RerunRequest& request, Console& console) const {
    rerun::GracefulStop graceful;
    if (budget_) graceful.budget = std::chrono::seconds(*budget_);
    const rerun::Workspace workspace(graceful);
    request.suite.scratch = workspace.path();
    return rerun::sweep_suite(request, console);
  }

  bool upload(const rerun::Suite& suite, const rerun::Sweep& sweep) const try {
    std::fflush(stdout);
    upload_.send(suite, sweep);
    return true;
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "opflake: the results were not stored: {}\n", error.what());
    return false;
  }

  // Unlike write_file, this leaves the report readable for a CI agent of another user.
  void write_report(std::string_view xml) const {
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::path(junit_).parent_path(), ignored);
    std::ofstream file(junit_, std::ios::binary);
    if (!(file << xml).flush()) throw InputError(fmt::format("cannot write {}", junit_));
  }

  SuiteOptions options_;
  std::optional<int> budget_;
  std::string junit_;
  bool uploads_ = false;
  SweepUpload upload_;
};

}  // namespace

std::unique_ptr<Command> sweep_command() { return std::make_unique<SweepCommand>(); }

}  // namespace opflake::cli
