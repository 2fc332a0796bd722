#include <fmt/format.h>
#include <sys/prctl.h>

#include <csignal>

#include "server/bisect/local.hpp"
#include "server/bisect/step.hpp"
#include "server/cli/suite_options.hpp"
#include "server/rerun/rerun.hpp"
#include "server/rerun/workspace.hpp"
#include "storage/json/bisection.hpp"
#include "storage/model/words.hpp"

namespace opflake::cli {
namespace {

constexpr std::size_t kMostSuspectsShown = 20;

void print_conclusion(const bisect::Conclusion& found) {
  fmt::print("{}\n", found.summary);
  for (const std::string& fact : found.evidence) fmt::print("  - {}\n", fact);
  if (found.first_bad_commit || found.suspects.empty() || found.suspects.size() > kMostSuspectsShown) return;
  fmt::print("The suspects, oldest first:\n");
  for (const bisect::GitCommit& commit : found.suspects) fmt::print("  {:.12}  {}\n", commit.hash, commit.subject);
}

class BisectCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {{"--good REV", "A commit at which the test is sound", &asked_.good},
            {"--bad REV", "A later one at which it fails", &asked_.bad},
            {"--build CMD", "A shell command that builds a commit", &asked_.build},
            {"--json", "Print one JSON object", &json_},
            {"--quiet", "Show no progress", &quiet_},
            {"--only NAME", "The dotted name of the test; by default the first that newly fails", &asked_.goal.test},
            {"--cpu LIST", "CPU profiles to try; by default the host, and one for each older level", &profiles_},
            {"--runner KIND", "pytest, gtest, ctest or command, where the command does not show it", &runner_},
            {"--confidence PERCENT", "How sure the answer must be, from 99 to 99.999 (99)", &confidence_},
            {"--max-runs N", "Stop with a range after this many runs (3000)", &asked_.goal.most_runs},
            {"--timeout SECONDS", "Seconds for one run of a test (300)", &timeout_},
            {"--build-timeout SECONDS", "Seconds for one build (14400)", &build_timeout_},
            {"--restart", "Begin again, instead of resuming an interrupted bisection", &asked_.afresh},
            {"--step JSON", "For the daemon: make one step's runs in this folder", &step_},
            {"--with-parent", "End when the calling process does", &with_parent_},
            {"COMMAND", "The command that runs the test, after --", &asked_.suite.command}};
  }

  int run() override {
    check_options();
    for (const std::string& caveat : drop_pins_for(asked_.suite.command)) fmt::print(stderr, "{}\n", caveat);
    rerun::Suite& suite = asked_.suite;
    suite.cpus = rerun::choose_cpus(profiles_.empty() ? bisect::usable_cpus({}) : profiles_, {});
    suite.timeout = std::chrono::seconds(timeout_);
    suite.most_output_bytes = 1 << 20;
    const rerun::Workspace workspace;
    if (with_parent_) ::prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0);
    suite.scratch = workspace.path();
    if (!step_.empty()) {
      const bisect::BisectStepResult result =
          bisect::run_step(json::from_text<bisect::BisectStep>(step_), suite, asked_.kind);
      rerun::wait_if_ending();
      fmt::print("{}\n", json::to_text(result));
      return 0;
    }
    asked_.build_timeout = std::chrono::seconds(build_timeout_);
    asked_.progress = [this](std::string_view line) {
      if (!quiet_) fmt::print(stderr, "{}\n", line);
    };
    const bisect::Conclusion found = bisect::bisect_here(asked_);
    json_ ? fmt::print("{}\n", json::to_text(found)) : print_conclusion(found);
    return 0;
  }

 private:
  void check_options() {
    if (asked_.suite.command.empty() || (step_.empty() && (asked_.good.empty() || asked_.bad.empty())))
      throw InputError("usage: opflake bisect --good REV --bad REV [--build CMD] [OPTIONS] -- COMMAND...");
    if (std::min({timeout_, build_timeout_, asked_.goal.most_runs}) < 1)
      throw InputError("--timeout, --build-timeout and --max-runs must be at least 1");
    char* end = nullptr;
    const double percent = std::strtod(confidence_.c_str(), &end);
    const bool in_range = percent >= 99 && percent <= 99.999;
    if (!in_range || (*end != '\0' && std::string_view(end) != "%"))
      throw InputError("--confidence takes a percentage from 99 to 99.999, such as 99.9");
    asked_.goal.confidence = percent / 100;
    asked_.kind = typed_name<rerun::RunnerKind>("--runner", runner_);
  }

  bisect::LocalBisection asked_;
  std::vector<std::string> profiles_;
  std::string runner_, step_, confidence_ = "99";
  bool json_ = false, quiet_ = false, with_parent_ = false;
  int timeout_ = 300, build_timeout_ = 4 * 3600;
};

}  // namespace

std::unique_ptr<Command> bisect_command() { return std::make_unique<BisectCommand>(); }

}  // namespace opflake::cli
