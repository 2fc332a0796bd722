#include "probes/worker/forks.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <map>
#include <ranges>

#include "probes/spec/messages.hpp"
#include "server/system/sockets.hpp"

namespace opflake::worker {
namespace {

int end_process(pid_t pid) {
  ::kill(pid, SIGKILL);
  int wait_status = 0;
  ::waitpid(pid, &wait_status, 0);
  return wait_status;
}

}  // namespace

std::optional<Isa> fork_workers() {
  std::map<Isa, pid_t> workers;
  for (Packet packet; !(packet = receive_packet(spec::kChannelDescriptor)).bytes.empty();) {
    const spec::Order order = spec::order_from(packet.bytes);
    const Isa level = order.level.value();
    // One that is unknown here was killed with an earlier probe.
    const auto earlier = workers.extract(level);
    const int wait_status = earlier ? end_process(earlier.mapped()) : SIGKILL;
    if (order.step == spec::Step::end) {
      send_now(spec::kChannelDescriptor, spec::line_of(spec::Answer{.wait_status = wait_status}), Descriptor());
    } else if (const pid_t pid = checked(::fork(), "fork")) {
      workers[level] = pid;
    } else {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      checked(::dup2(packet.enclosed.get(), spec::kChannelDescriptor), "cannot take up the worker's channel");
      return level;
    }
    packet.enclosed = Descriptor();
  }
  // Killed together, they free their memory side by side.
  for (const pid_t pid : workers | std::views::values) ::kill(pid, SIGKILL);
  for (const pid_t pid : workers | std::views::values) end_process(pid);
  return std::nullopt;
}

}  // namespace opflake::worker
