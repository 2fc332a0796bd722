#include "server/rerun/descendants.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <map>
#include <thread>
#include <vector>

#include "server/system/files.hpp"
#include "storage/model/errors.hpp"

namespace opflake::rerun {
namespace {

struct Process {
  pid_t id = 0;
  pid_t parent = 0;
  pid_t group = 0;
  char state = 0;
};

// Empty once the process is gone.
std::string proc_text(pid_t id, std::string_view name) try {
  return read_file(fmt::format("/proc/{}/{}", id, name));
} catch (const InputError&) {
  return "";
}

std::vector<Process> descendants_of(pid_t root) {
  std::multimap<pid_t, Process> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    Process process{std::atoi(entry.path().filename().c_str())};
    const std::string stat = process.id > 0 ? proc_text(process.id, "stat") : "";
    if (!stat.empty() &&
        std::sscanf(&stat[stat.rfind(')')], ") %c %d %d", &process.state, &process.parent, &process.group) == 3) {
      children.emplace(process.parent, process);
    }
  }
  std::vector<Process> found{{root}};
  for (std::size_t i = 0; i < found.size(); ++i) {
    while (const auto child = children.extract(found[i].id)) found.push_back(child.mapped());
  }
  return {found.begin() + 1, found.end()};
}

}  // namespace

void adopt_orphans() { ::prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); }

void reap_orphans() {
  for (const Process& process : descendants_of(::getpid())) {
    if (process.state == 'Z' && process.group != process.id) ::waitpid(process.id, nullptr, WNOHANG);
  }
}

void kill_descendants(pid_t root) {
  // Again and again, since one may fork between the listing and the signal.
  constexpr int kMostRounds = 500;
  for (int round = 0, alive = 1; alive > 0 && round < kMostRounds; ++round) {
    alive = 0;
    for (const Process& process : descendants_of(root)) {
      alive += ::kill(process.id, SIGKILL) == 0 && process.state != 'Z';
    }
    if (alive > 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

std::int64_t memory_kb_of_tree(pid_t root) {
  std::int64_t total = 0;
  for (const Process& process : descendants_of(root)) {
    const std::string sizes = proc_text(process.id, "smaps_rollup");
    if (const std::size_t at = sizes.find("\nPss:"); at != std::string::npos) total += std::atoll(&sizes[at + 5]);
  }
  return total;
}

}  // namespace opflake::rerun
