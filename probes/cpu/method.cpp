#include "probes/cpu/method.hpp"

#include <asm/prctl.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "probes/cpu/features.hpp"
#include "probes/cpu/switches.hpp"
#include "probes/cpu/tracer.hpp"
#include "server/system/files.hpp"
#include "server/system/process.hpp"
#include "storage/model/errors.hpp"

namespace opflake::cpu {
namespace {

void append_to_variable(const std::string& name, const std::string& value, char separator) {
  const char* before = std::getenv(name.c_str());
  ::setenv(name.c_str(), (before && *before ? fmt::format("{}{}{}", before, separator, value) : value).c_str(), 1);
}

void set_switches(Isa level) {
  ::unsetenv("NPY_ENABLE_CPU_FEATURES");  // NumPy refuses to load with both
  for (const auto& [name, value] : switches_for(level)) {
    if (name == "XLA_FLAGS" || name == "GLIBC_TUNABLES") {
      append_to_variable(name, value, name == "XLA_FLAGS" ? ' ' : ':');
    } else {
      ::setenv(name.c_str(), value.c_str(), 1);
    }
  }
}

// For the pytest plugin, which leaves them out of what tests read in /proc/cpuinfo.
void name_hidden_flags(const Profile& profile) {
  for (const Feature& feature : known_features()) {
    if (!profile.flags.contains(feature.flag))
      append_to_variable("OPFLAKE_HIDDEN_FLAGS", std::string(feature.flag), ' ');
  }
}

std::vector<std::string> under_qemu(const Profile& profile, std::vector<std::string> command) {
  command[0] = located(command[0]);  // QEMU does not search PATH
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(command[0].c_str(), "re"), std::fclose);
  checked(file ? 0 : -1, "cannot run " + command[0]);
  if (std::fgetc(file.get()) == '#') {
    throw InputError(fmt::format("QEMU cannot run the script {}: name its interpreter first", command[0]));
  }
  command.insert(command.begin(), {"qemu-x86_64", "-cpu", profile.qemu + ",check=off"});
  return command;
}

// What a program finds under the method, or why it could not be run.
std::string seen_under(const Profile& profile, Method method) {
  Pipe output;
  const pid_t child = checked(::fork(), "fork");
  if (child == 0) {
    ::dup2(output.write.get(), STDOUT_FILENO);
    ::dup2(output.write.get(), STDERR_FILENO);
    try {
      exec_as(profile, method, {own_program(), "as-cpu", "--describe"});
    } catch (const std::exception& error) {
      ::dprintf(STDOUT_FILENO, "%s", error.what());
    }
    ::_exit(1);
  }
  output.write = Descriptor();
  std::string seen(512, '\0');
  const bool answered = wait_readable(output.read.get(), after(std::chrono::seconds(60)));
  seen.resize(answered ? std::max<ssize_t>(::read(output.read.get(), seen.data(), seen.size()), 0) : 0);
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  return seen.substr(0, seen.find('\n'));
}

ChosenMethod proven(Method method, const Profile& profile) {
  const std::string seen = seen_under(profile, method);
  if (seen != describe(profile)) {
    throw InputError(
        fmt::format("{} does not work here: a program run as {} reported \"{}\"", name_of(method), profile.name, seen));
  }
  return {method, "CPUID gave " + seen};
}

ChosenMethod emulated(const Profile& profile) {
  if (profile.qemu.empty()) throw InputError(fmt::format("QEMU has no model that it can run as {}", profile.name));
  if (::access(located("qemu-x86_64").c_str(), X_OK) != 0) throw InputError("emulation needs qemu-x86_64 (qemu-user)");
  return {Method::emulation,
          fmt::format("QEMU's {}; programs that the command starts run on the real CPU", profile.qemu)};
}

}  // namespace

ChosenMethod choose_method(const Profile& profile, std::optional<Method> wanted) {
  if (profile.is_host()) return {Method::native, "CPUID gave " + describe(profile)};
  if (wanted == Method::native) throw InputError("only the profile host runs natively");
  if (wanted == Method::emulation) return emulated(profile);
  if (const auto missing = missing_features(profile, host_profile()); !missing.empty()) {
    throw InputError(fmt::format("this CPU cannot stand for {}: it lacks {}", profile.name, fmt::join(missing, ", ")));
  }
  if (wanted == Method::faulting || wanted == Method::patching) return proven(*wanted, profile);
  for (const Method method : {Method::faulting, Method::patching}) {
    // Asking for the present mode changes nothing, and fails on a CPU that cannot fault.
    const bool possible = method == Method::patching ||
                          ::syscall(SYS_arch_prctl, ARCH_SET_CPUID, ::syscall(SYS_arch_prctl, ARCH_GET_CPUID, 0)) == 0;
    try {
      if (!wanted && possible) return proven(method, profile);
    } catch (const InputError&) {
      continue;
    }
  }
  return {Method::switches, std::string(kBeyondSwitches)};
}

void exec_as(const Profile& profile, Method method, std::vector<std::string> command) {
  if (method != Method::native) name_hidden_flags(profile);
  if (method == Method::switches) set_switches(level_of(profile));
  if (method == Method::emulation) command = under_qemu(profile, std::move(command));
  if (method == Method::faulting || method == Method::patching) {
    // A process has one tracer. Inside another `as-cpu` that one serves, and LeakSanitizer cannot have its own.
    if (!hand_to_tracer(profile)) start_tracer(profile, method == Method::faulting ? Trap::faulting : Trap::patching);
    append_to_variable("LSAN_OPTIONS", "detect_leaks=0", ':');
  }
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  ::execvp(words[0], words.data());
  throw std::system_error(errno, std::generic_category(), "cannot run " + command[0]);
}

}  // namespace opflake::cpu
