#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace opflake::cpu {

constexpr std::string_view kCpuidBytes = "\x0f\xa2";
/// HLT in place of the first byte. It raises the same fault as CPUID does where that is disabled.
constexpr std::string_view kPatchedCpuidBytes = "\xf4\xa2";

/// A thread in a ptrace stop. Calls throw std::system_error if it has been killed meanwhile.
struct Tracee {
  pid_t id;

  user_regs_struct registers() const;
  void set_registers(const user_regs_struct& registers) const;
  /// Shorter than asked where the memory ends.
  std::string read(std::uint64_t address, std::size_t size) const;
  /// Also into read-only code, of which the process then has a private copy.
  void write(std::uint64_t address, std::string_view bytes) const;
  unsigned long event_message() const;
  /// The thread's process if it is not the first thread, and else the parent process.
  pid_t creator() const;
  std::string proc_path(std::string_view name) const;
};

}  // namespace opflake::cpu
