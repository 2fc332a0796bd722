#include "server/rerun/rerun.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/prctl.h>

#include <csignal>

#include "server/cli/command.hpp"
#include "server/cli/print.hpp"
#include "server/rerun/workspace.hpp"
#include "storage/model/words.hpp"

namespace opflake::cli {
namespace {

int usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

class RerunCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {{"--json", "Print one JSON object", &json_},
            {"--quiet", "Show no progress", &quiet_},
            {"--only NAME", "The dotted name of one test", &request_.only},
            {"--cpu LIST", "CPU profiles; by default host,skylake-x,haswell,ivybridge", &profiles_},
            {"--method METHOD", "faulting, patching or switches; by default the first that works", &method_},
            {"--emulate", "Run the profiles under qemu-user", &emulate_},
            {"--runner KIND", "pytest, gtest, ctest or command, where the command does not show it", &runner_},
            {"--trials N", "The most seeds or repeats of one test (64)", &request_.effort.trials},
            {"--budget SECONDS", "Seconds for one experiment on one test (20)", &budget_},
            {"--timeout SECONDS", "Seconds for one trial (300)", &timeout_},
            {"--jobs N", "Processes at once; by default one for each core", &jobs_},
            {"--output-kb N", "How much of a trial's output is kept (1024)", &output_kb_},
            {"--with-parent", "End when the calling process does", &with_parent_},
            {"--record", "Run pytest as usual, and add measurements to its failures, for upload", &record_},
            {"--once", "Run one trial, print its failure, and exit 1 if it fails", &once_},
            {"--no-onednn", "With --once: turn oneDNN off", &no_onednn_},
            {"--threads N", "With --once: the number of threads", &setting_.threads},
            {"--seed N", "With --once: the seed of unseeded generators", &setting_.seed},
            {"--hash-seed N", "With --once: PYTHONHASHSEED", &setting_.process},
            {"COMMAND", "The command that runs the tests, after --", &request_.suite.command}};
  }

  int run() override {
    check_options();
    rerun::Suite& suite = request_.suite;
    if (once_ && profiles_.empty()) profiles_ = {"host"};
    const auto method = emulate_ ? cpu::Method::emulation : typed_name<cpu::Method>("--method", method_);
    if (!record_) suite.cpus = rerun::choose_cpus(profiles_, method);
    const rerun::Workspace workspace;
    if (with_parent_) ::prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0);
    suite.scratch = workspace.path();
    suite.timeout = std::chrono::seconds(timeout_);
    suite.most_output_bytes = output_kb_ * std::size_t{1024};
    request_.kind = typed_name<rerun::RunnerKind>("--runner", runner_).value_or(rerun::kind_of(suite.command));
    request_.effort.seconds = budget_;
    request_.jobs = jobs_;
    return record_ ? record() : once_ ? once() : explore();
  }

 private:
  void check_options() {
    if (request_.suite.command.empty()) throw InputError("usage: opflake rerun [OPTIONS] -- COMMAND...");
    if (std::min({request_.effort.trials - 1, budget_, timeout_, jobs_, output_kb_}) < 1) {
      throw InputError("--trials must be at least 2, and --budget, --timeout, --jobs and --output-kb at least 1");
    }
    setting_.onednn = !no_onednn_;
    if (std::min({setting_.threads, setting_.seed, setting_.process}) < 0 || (!once_ && setting_ != rerun::Setting{})) {
      throw InputError("--no-onednn, --threads, --seed and --hash-seed go with --once, and are not negative");
    }
  }

  int record() const {
    Launch launch{.argv = request_.suite.command,
                  .environment = {{"OPFLAKE_RECORD", "1"}},
                  .descriptors = {{STDOUT_FILENO, STDOUT_FILENO}, {STDERR_FILENO, STDERR_FILENO}}};
    rerun::add_pytest_plugin(launch, request_.suite.scratch);
    return Child(launch).wait_until(Deadline::max())->status;
  }

  int once() const {
    bool failed = false;
    for (const rerun::TestRuns& runs : rerun::run_once(request_, setting_)) {
      const rerun::Trial& trial = runs.trials.at(0);
      fmt::print("{}: {}\n{}{}", runs.test, name_of(trial.outcome), trial.text, trial.text.empty() ? "" : "\n");
      failed = failed || trial.failed();
    }
    return failed ? 1 : 0;
  }

  int explore() {
    if (!quiet_) {
      for (const rerun::Cpu& row : request_.suite.cpus) {
        fmt::print(stderr, "{}: {}: {}\n", row.profile, row.method.empty() ? "unavailable" : row.method, row.proof);
      }
      request_.progress = [start = after({})](std::string_view stage, std::size_t tests, std::size_t trials) {
        const std::chrono::duration<double> spent = after({}) - start;
        fmt::print(stderr, "{:6.1f} s  {}: {} to run for {} test{}\n", spent.count(), stage, trials, tests,
                   tests == 1 ? "" : "s");
      };
    }
    const rerun::Results results = rerun::rerun_tests(request_);
    rerun::wait_if_ending();
    print_findings(results.counts, results.findings, json_);
    return 0;
  }

  rerun::Request request_;
  rerun::Setting setting_;
  std::vector<std::string> profiles_;
  std::string method_, runner_;
  bool json_ = false, quiet_ = false, emulate_ = false, with_parent_ = false;
  bool record_ = false, once_ = false, no_onednn_ = false;
  int budget_ = 20, timeout_ = 300, jobs_ = usable_cores(), output_kb_ = 1024;
};

}  // namespace

std::unique_ptr<Command> rerun_command() { return std::make_unique<RerunCommand>(); }

}  // namespace opflake::cli
