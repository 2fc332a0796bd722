#include "server/cli/suite_options.hpp"

#include <fmt/format.h>
#include <sched.h>

#include "probes/cpu/pins.hpp"
#include "storage/model/errors.hpp"
#include "storage/model/words.hpp"

namespace opflake::cli {
namespace {

int usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

std::vector<std::string> drop_pins_for(const std::vector<std::string>& command) {
  std::vector<std::string> caveats;
  if (const auto pins = cpu::drop_pins(); !pins.empty()) {
    caveats.push_back(
        fmt::format("The tests ran without the environment's {}, which would hold every CPU to one code path.",
                    fmt::join(pins, " and ")));
  }
  if (const auto pins = cpu::pins_among(command); !pins.empty())
    caveats.push_back(
        fmt::format("The command sets {}, which holds every CPU to one code path.", fmt::join(pins, " and ")));
  return caveats;
}

std::vector<Option> SuiteOptions::with(std::vector<Option> own) {
  own.insert(own.begin(),
             {{"--json", "Print one JSON object", &json},
              {"--quiet", "Show no progress", &quiet},
              {"--cpu LIST", "CPU profiles; by default host,skylake-x,haswell,ivybridge", &profiles},
              {"--method METHOD", "faulting, patching or switches; by default the first that works", &method_},
              {"--emulate", "Run the profiles under qemu-user", &emulate_},
              {"--runner KIND", "pytest, gtest, ctest or command, where the command does not show it", &runner_},
              {"--trials N", "The most seeds or repeats of one test (64)", &trials_},
              {"--timeout SECONDS", "Seconds for one run of one test (300)", &timeout_},
              {"--jobs N", "Processes at once; by default one for each core", &jobs_},
              {"--output-kb N", "How much of a test's output is kept (1024)", &output_kb_}});
  own.push_back({"COMMAND", "The command that runs the tests, after --", &command});
  return own;
}

void SuiteOptions::check(std::string_view command_name) const {
  if (command.empty()) throw InputError(fmt::format("usage: opflake {} [OPTIONS] -- COMMAND...", command_name));
  if (trials_ < 2 || std::min({timeout_, jobs_.value_or(1), output_kb_}) < 1)
    throw InputError("--trials must be at least 2, and --timeout, --jobs and --output-kb at least 1");
}

rerun::RerunRequest SuiteOptions::request() {
  const auto method = emulate_ ? cpu::Method::emulation : typed_name<cpu::Method>("--method", method_);
  return {.suite = {.command = command,
                    .cpus = rerun::choose_cpus(profiles, method),
                    .timeout = std::chrono::seconds(timeout_),
                    .most_output_bytes = output_kb_ * std::size_t{1024},
                    .jobs = jobs_.value_or(usable_cores())},
          .kind = typed_name<rerun::RunnerKind>("--runner", runner_).value_or(rerun::kind_of(command)),
          .effort = {.trials = trials_},
          .caveats = drop_pins_for(command)};
}

}  // namespace opflake::cli
