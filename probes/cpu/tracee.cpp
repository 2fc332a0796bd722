#include "probes/cpu/tracee.hpp"

#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <array>
#include <bit>

#include "server/system/descriptor.hpp"
#include "server/system/files.hpp"

namespace opflake::cpu {
namespace {

// Words are aligned, so that none reaches into a page beyond the bytes asked for.
using Word = std::array<char, 8>;

bool peek(pid_t id, std::uint64_t address, Word& word) {
  return ::syscall(SYS_ptrace, PTRACE_PEEKTEXT, id, address & ~7ULL, word.data()) == 0;
}

}  // namespace

user_regs_struct Tracee::registers() const {
  user_regs_struct registers{};
  checked(::ptrace(PTRACE_GETREGS, id, nullptr, &registers), "ptrace");
  return registers;
}

void Tracee::set_registers(const user_regs_struct& registers) const {
  checked(::ptrace(PTRACE_SETREGS, id, nullptr, &registers), "ptrace");
}

std::string Tracee::read(std::uint64_t address, std::size_t size) const {
  std::string bytes;
  for (Word word{}; bytes.size() < size && peek(id, address + bytes.size(), word);) {
    bytes += std::string_view(word.data(), word.size()).substr((address + bytes.size()) % 8, size - bytes.size());
  }
  return bytes;
}

void Tracee::write(std::uint64_t address, std::string_view bytes) const {
  for (const char byte : bytes) {
    Word word{};
    checked(peek(id, address, word) ? 0 : -1, "ptrace");
    word[address % 8] = byte;
    checked(::syscall(SYS_ptrace, PTRACE_POKETEXT, id, address & ~7ULL, std::bit_cast<std::uint64_t>(word)), "ptrace");
    ++address;
  }
}

unsigned long Tracee::event_message() const {
  unsigned long message = 0;
  checked(::ptrace(PTRACE_GETEVENTMSG, id, nullptr, &message), "ptrace");
  return message;
}

pid_t Tracee::creator() const {
  const std::string status = read_file(proc_path("status"));
  const auto field = [&](std::string_view key) { return std::stoi(status.substr(status.find(key) + key.size())); };
  const pid_t process = field("\nTgid:");
  return process != id ? process : field("\nPPid:");
}

std::string Tracee::proc_path(std::string_view name) const { return fmt::format("/proc/{}/{}", id, name); }

}  // namespace opflake::cpu
