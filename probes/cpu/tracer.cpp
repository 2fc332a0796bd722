#include "probes/cpu/tracer.hpp"

#include <asm/prctl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <memory>
#include <unordered_map>

#include "probes/cpu/cpuid.hpp"
#include "probes/cpu/patcher.hpp"
#include "server/system/process.hpp"

namespace opflake::cpu {
namespace {

// A leaf that no CPU has. RSI and RDI give the JSON of a profile; the tracer echoes the leaf in EBX.
constexpr std::uint32_t kHandOverLeaf = 0x6f70666c;
constexpr std::size_t kMostProfileBytes = 1 << 16;
constexpr std::string_view kSyscallBytes = "\x0f\x05";

/// The system call stop that a thread is on its way to.
enum class AwaitedStop { nothing, exec_exit, injected_entry, injected_exit, mmap_exit };

struct TracedThread {
  std::shared_ptr<const Profile> profile;
  std::shared_ptr<const Profile> profile_after_exec;
  AwaitedStop awaited = AwaitedStop::nothing;
  user_regs_struct saved_registers{};
  std::string saved_code;
};

// Threading libraries pin themselves to each core in turn and read its APIC id, so ask on the tracee's cores.
Registers answer_on_cores_of(Tracee tracee, const Profile& profile, std::uint32_t leaf, std::uint32_t subleaf) {
  cpu_set_t ours, theirs;
  const bool moved = is_per_core(leaf) && ::sched_getaffinity(0, sizeof ours, &ours) == 0 &&
                     ::sched_getaffinity(tracee.id, sizeof theirs, &theirs) == 0 && !CPU_EQUAL(&ours, &theirs) &&
                     ::sched_setaffinity(0, sizeof theirs, &theirs) == 0;
  const Registers result = answer(profile, leaf, subleaf);
  if (moved) ::sched_setaffinity(0, sizeof ours, &ours);
  return result;
}

class Tracer {
 public:
  Tracer(const Profile& profile, Trap trap) : trap_(trap), first_profile_(std::make_shared<Profile>(profile)) {}

  /// Returns when no tracee is left.
  void run() {
    int status = 0;
    for (pid_t id = 0; (id = ::waitpid(-1, &status, __WALL)) > 0 || errno == EINTR;) {
      if (id < 0) continue;
      if (!WIFSTOPPED(status)) {
        tasks_.erase(id);
        continue;
      }
      try {
        handle_stop({id}, WSTOPSIG(status), status >> 16);
      } catch (const std::exception&) {
        // Nearly always it is dying already. If not, it must not go on with the real CPU in view.
        ::kill(id, SIGKILL);
      }
    }
  }

 private:
  // A new thread's first stop may be reported before its creator's.
  TracedThread& task_of(Tracee tracee) {
    if (const auto known = tasks_.find(tracee.id); known != tasks_.end()) return known->second;
    const auto creator = tasks_.find(tracee.creator());
    return tasks_[tracee.id] = {creator == tasks_.end() ? first_profile_ : creator->second.profile};
  }

  void handle_stop(Tracee tracee, int signal, int event) {
    TracedThread& task = task_of(tracee);
    long passed_signal = 0;
    switch (event) {
      case PTRACE_EVENT_FORK:
      case PTRACE_EVENT_VFORK:
      case PTRACE_EVENT_CLONE:
        tasks_.try_emplace(tracee.event_message(), TracedThread{task.profile});
        break;
      case PTRACE_EVENT_EXEC:
        after_exec(tracee, task);
        break;
      case PTRACE_EVENT_SECCOMP:
        task.awaited = AwaitedStop::mmap_exit;
        break;
      case PTRACE_EVENT_STOP:
        if (signal == SIGTRAP) break;
        // A group-stop, as after Ctrl-Z: it stays stopped until SIGCONT.
        ::ptrace(PTRACE_LISTEN, tracee.id, nullptr, nullptr);
        return;
      default:
        if (signal == (SIGTRAP | 0x80)) {
          at_system_call(tracee, task);
        } else if (signal != SIGSEGV || !emulate_cpuid(tracee, task)) {
          passed_signal = signal;
        }
    }
    ::ptrace(task.awaited == AwaitedStop::nothing ? PTRACE_CONT : PTRACE_SYSCALL, tracee.id, nullptr, passed_signal);
  }

  void after_exec(Tracee tracee, TracedThread& task) {
    // Whichever thread called exec now has the id of the process.
    if (const pid_t former = tracee.event_message(); former != tracee.id) tasks_.erase(former);
    task = {task.profile_after_exec ? task.profile_after_exec : task.profile};
    constexpr unsigned kCodeSegment64 = 0x33;
    if (tracee.registers().cs != kCodeSegment64) return;
    if (trap_ == Trap::patching) {
      patcher_.patch_after_exec(tracee);
    } else {
      task.awaited = AwaitedStop::exec_exit;
    }
  }

  // Exec enables CPUID again, so the new program is made to call arch_prctl before its first instruction. It has no
  // signal handlers yet, so a signal in between cannot run any of its code.
  void at_system_call(Tracee tracee, TracedThread& task) {
    switch (std::exchange(task.awaited, AwaitedStop::nothing)) {
      case AwaitedStop::exec_exit: {
        user_regs_struct call = task.saved_registers = tracee.registers();
        task.saved_code = tracee.read(call.rip, kSyscallBytes.size());
        tracee.write(call.rip, kSyscallBytes);
        call.rax = SYS_arch_prctl;
        call.rdi = ARCH_SET_CPUID;
        call.rsi = 0;
        tracee.set_registers(call);
        task.awaited = AwaitedStop::injected_entry;
        break;
      }
      case AwaitedStop::injected_entry:
        task.awaited = AwaitedStop::injected_exit;
        break;
      case AwaitedStop::injected_exit:
        tracee.write(task.saved_registers.rip, task.saved_code);
        tracee.set_registers(task.saved_registers);
        break;
      case AwaitedStop::mmap_exit:
        patcher_.patch_after_mmap(tracee);
        break;
      case AwaitedStop::nothing:
        break;
    }
  }

  /// False for any other segmentation fault.
  bool emulate_cpuid(Tracee tracee, TracedThread& task) const {
    siginfo_t cause{};
    checked(::ptrace(PTRACE_GETSIGINFO, tracee.id, nullptr, &cause), "ptrace");
    if (cause.si_code != SI_KERNEL) return false;
    user_regs_struct registers = tracee.registers();
    const std::string code = tracee.read(registers.rip, kCpuidBytes.size());
    if (code != (trap_ == Trap::faulting ? kCpuidBytes : kPatchedCpuidBytes)) return false;

    const auto leaf = static_cast<std::uint32_t>(registers.rax);
    Registers result{0, kHandOverLeaf};
    if (leaf == kHandOverLeaf) {
      const std::string text = tracee.read(registers.rsi, std::min<std::size_t>(registers.rdi, kMostProfileBytes));
      task.profile_after_exec = std::make_shared<Profile>(profile_from_json(text));
    } else {
      result = answer_on_cores_of(tracee, *task.profile, leaf, static_cast<std::uint32_t>(registers.rcx));
    }
    registers.rax = result[eax];
    registers.rbx = result[ebx];
    registers.rcx = result[ecx];
    registers.rdx = result[edx];
    registers.rip += kCpuidBytes.size();
    tracee.set_registers(registers);
    return true;
  }

  Trap trap_;
  std::shared_ptr<const Profile> first_profile_;
  std::unordered_map<pid_t, TracedThread> tasks_;
  Patcher patcher_;
};

void send_number(const Pipe& pipe, int number) { checked(::write(pipe.write.get(), &number, sizeof number), "write"); }

int receive_number(const Pipe& pipe) {
  int number = 0;
  if (::read(pipe.read.get(), &number, sizeof number) != sizeof number) throw std::runtime_error("the tracer ended");
  return number;
}

[[noreturn]] void be_tracer(pid_t command, const Profile& profile, Trap trap, const Pipe& orders,
                            const Pipe& replies) try {
  // Signals to the process group are meant for the command. SIGKILL still ends the tracer, and every tracee with it.
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::signal(SIGCHLD, SIG_DFL);
  send_number(replies, ::getpid());
  receive_number(orders);
  const long options = PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK |
                       PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | (trap == Trap::patching ? PTRACE_O_TRACESECCOMP : 0);
  send_number(replies, ::ptrace(PTRACE_SEIZE, command, nullptr, options) == 0 ? 0 : errno);
  // Whoever reads the command's output must see its end when the command closes it.
  ::closefrom(0);
  Tracer(profile, trap).run();
  ::_exit(0);
} catch (const std::exception&) {
  ::_exit(1);
}

}  // namespace

void start_tracer(const Profile& profile, Trap trap) {
  const pid_t command = ::getpid();
  Pipe orders, replies;
  const pid_t middle = checked(::fork(), "fork");
  if (middle == 0) {
    orders.write = Descriptor();
    if (::fork() == 0) be_tracer(command, profile, trap, orders, replies);
    ::_exit(0);
  }
  replies.write = Descriptor();
  ::waitpid(middle, nullptr, 0);
  // Under Yama, only a tracer that a process has named may attach to it.
  ::prctl(PR_SET_PTRACER, receive_number(replies), 0, 0, 0);
  send_number(orders, 0);
  if (const int error = receive_number(replies)) throw std::system_error(error, std::generic_category(), "ptrace");
  if (trap == Trap::patching) checked(stop_at_code_mappings() ? 0 : -1, "seccomp");
}

bool hand_to_tracer(const Profile& profile) {
  const std::string text = to_json(profile);
  Registers result{kHandOverLeaf};
  asm volatile("cpuid"
               : "+a"(result[eax]), "=b"(result[ebx]), "+c"(result[ecx]), "=d"(result[edx])
               : "S"(text.data()), "D"(text.size())
               : "memory");
  return result[ebx] == kHandOverLeaf;
}

}  // namespace opflake::cpu
