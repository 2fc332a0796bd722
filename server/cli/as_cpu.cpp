#include <fmt/format.h>

#include <system_error>

#include "probes/cpu/method.hpp"
#include "probes/cpu/pins.hpp"
#include "probes/cpu/switches.hpp"
#include "server/cli/command.hpp"
#include "storage/model/words.hpp"

namespace opflake::cli {
namespace {

void list_cpu_profiles() {
  const cpu::Profile host = cpu::host_profile();
  fmt::print("{:16}{}\n", host.name, cpu::describe(host));
  for (const cpu::Profile& profile : cpu::builtin_profiles()) {
    const auto missing = cpu::missing_features(profile, host);
    fmt::print("{:16}{}{}\n", profile.name, cpu::describe(profile),
               missing.empty() ? "" : fmt::format("; this CPU lacks {}", fmt::join(missing, ", ")));
  }
}

std::vector<std::string> overriding_pins(cpu::Method method, Isa level) {
  if (method == cpu::Method::native) return {};
  std::vector<std::string> pins = cpu::pins_in_environment();
  if (method != cpu::Method::switches) return pins;
  const auto replaced = cpu::switches_for(level);
  std::erase_if(pins, [&](const std::string& pin) { return replaced.contains(pin.substr(0, pin.find('='))); });
  return pins;
}

class AsCpuCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {{"--method METHOD", "faulting, patching or switches; by default the first that works", &method_},
            {"--emulate", "Use qemu-user, which also raises illegal instructions", &emulate_},
            {"--verbose", "Say which method is used, and its proof", &verbose_},
            {"--list", "List the profiles", &list_},
            {"--describe", "Print the CPU that this process sees", &describe_},
            {"PROFILE", "A name from --list, or a file with lscpu's output", &profile_},
            {"COMMAND", "The command, after --", &command_}};
  }

  int run() override {
    if (list_) list_cpu_profiles();
    if (describe_) fmt::print("{}\n", cpu::describe(cpu::host_profile()));
    if (list_ || describe_) return 0;
    if (profile_.empty() || command_.empty()) throw InputError("usage: opflake as-cpu PROFILE -- COMMAND...");
    const auto wanted = emulate_ ? cpu::Method::emulation : typed_name<cpu::Method>("--method", method_);
    const cpu::Profile profile = cpu::find_profile(profile_);
    const cpu::ChosenMethod chosen = cpu::choose_method(profile, wanted);
    if (verbose_ || (!wanted && chosen.method == cpu::Method::switches)) {
      fmt::print(stderr, "opflake: running as {} by {}: {}\n", profile.name, name_of(chosen.method), chosen.proof);
    }
    if (const auto pins = overriding_pins(chosen.method, cpu::level_of(profile)); !pins.empty()) {
      fmt::print(stderr, "opflake: the environment's {} overrides the profile {}\n", fmt::join(pins, " and "),
                 profile.name);
    }
    try {
      cpu::exec_as(profile, chosen.method, command_);
    } catch (const std::system_error& error) {
      fmt::print(stderr, "opflake: {}\n", error.what());
      // As a shell does. This process may be traced by now, under which LeakSanitizer's exit handler fails.
      std::_Exit(error.code() == std::errc::no_such_file_or_directory ? 127 : 126);
    }
  }

 private:
  std::string method_;
  bool emulate_ = false;
  bool verbose_ = false;
  bool list_ = false;
  bool describe_ = false;
  std::string profile_;
  std::vector<std::string> command_;
};

}  // namespace

std::unique_ptr<Command> as_cpu_command() { return std::make_unique<AsCpuCommand>(); }

}  // namespace opflake::cli
