#include <fmt/format.h>
#include <sys/prctl.h>

#include <csignal>

#include "server/cli/console.hpp"
#include "storage/model/errors.hpp"

namespace opflake::cli {
namespace {

class RerunCommand : public Command {
 public:
  std::vector<Option> options() override {
    return options_.with(
        {{"--only NAME", "The dotted name of one test", &only_},
         {"--budget SECONDS", "Seconds for one experiment on one test (20)", &budget_},
         {"--with-parent", "End when the calling process does", &with_parent_},
         {"--record", "Run pytest as usual, and add measurements to its failures, for upload", &record_},
         {"--once", "Run one trial, print its failure, and exit 1 if it fails", &once_},
         {"--no-onednn", "With --once: turn oneDNN off", &no_onednn_},
         {"--threads N", "With --once: the number of threads", &setting_.threads},
         {"--seed N", "With --once: the seed of unseeded generators", &setting_.seed},
         {"--hash-seed N", "With --once: PYTHONHASHSEED", &setting_.process},
         {"--after NAME...", "With --once: a test to run first; give it again for more", &after_}});
  }

  int run() override try {
    check_options();
    if (record_) return record();
    if (once_ && options_.profiles.empty()) options_.profiles = {"host"};
    rerun::RerunRequest request = options_.request();
    const rerun::Workspace workspace(once_ ? std::nullopt : std::optional(rerun::GracefulStop()));
    if (with_parent_) ::prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0);
    request.suite.scratch = workspace.path();
    request.only = only_;
    request.effort.seconds = budget_;
    if (once_) return once(request);
    Console console(options_, request);
    console.finish(rerun::rerun_tests(request, console));
    return status_of_signal().value_or(0);
  } catch (const rerun::Stopped&) {
    return status_of_signal().value_or(1);
  }

 private:
  void check_options() {
    options_.check("rerun");
    if (budget_ < 1) throw InputError("--budget must be at least 1");
    setting_.onednn = !no_onednn_;
    if (std::min({setting_.threads, setting_.seed, setting_.process}) < 0 ||
        (!once_ && (setting_ != rerun::Setting{} || !after_.empty()))) {
      throw InputError("--no-onednn, --threads, --seed, --hash-seed and --after go with --once, and are not negative");
    }
  }

  int record() const {
    const rerun::Workspace workspace;
    Launch launch{.argv = options_.command,
                  .environment = {{"OPFLAKE_RECORD", "1"}},
                  .descriptors = {{STDOUT_FILENO, STDOUT_FILENO}, {STDERR_FILENO, STDERR_FILENO}}};
    rerun::add_pytest_plugin(launch, workspace.path());
    return Child(launch).wait_until(Deadline::max())->status;
  }

  int once(const rerun::RerunRequest& request) const {
    for (const std::string& caveat : request.caveats) fmt::print(stderr, "{}\n", caveat);
    bool failed = false;
    for (const rerun::TestRuns& runs : rerun::run_once(request, setting_, after_)) {
      const rerun::Trial& trial = runs.trials.at(0);
      fmt::print("{}: {}\n{}{}", runs.test, name_of(trial.outcome), trial.text, trial.text.empty() ? "" : "\n");
      failed = failed || trial.failed();
    }
    return failed ? 1 : 0;
  }

  SuiteOptions options_;
  rerun::Setting setting_;
  std::string only_;
  std::vector<std::string> after_;
  bool with_parent_ = false, record_ = false, once_ = false, no_onednn_ = false;
  int budget_ = 20;
};

}  // namespace

std::unique_ptr<Command> rerun_command() { return std::make_unique<RerunCommand>(); }

}  // namespace opflake::cli
