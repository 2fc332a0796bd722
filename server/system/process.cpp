#include "server/system/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>

#include "storage/model/errors.hpp"

namespace opflake {
namespace {

std::vector<std::string> environment_of(const Launch& launch) {
  std::vector<std::string> entries;
  for (char** entry = environ; launch.inherit_environment && *entry; ++entry) {
    const std::string_view text = *entry;
    if (!launch.environment.contains(std::string(text.substr(0, text.find('='))))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : launch.environment) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

pid_t spawn(const Launch& launch) {
  const int highest = launch.descriptors.empty() ? 2 : std::max(2, launch.descriptors.rbegin()->first);
  // Copies above the child's numbers, so that placing one descriptor cannot overwrite another's source.
  std::map<int, Descriptor> sources;
  for (const auto& [number, ours] : launch.descriptors) {
    sources.emplace(number, checked(::fcntl(ours, F_DUPFD_CLOEXEC, highest + 1), "cannot pass a descriptor"));
  }
  std::vector<std::string> argv = launch.argv;
  std::vector<std::string> environment = environment_of(launch);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int number = 0; number <= highest; ++number) {
    if (const auto source = sources.find(number); source != sources.end()) {
      posix_spawn_file_actions_adddup2(&actions, source->second.get(), number);
    } else {
      posix_spawn_file_actions_addopen(&actions, number, "/dev/null", O_RDWR, 0);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, highest + 1);
  if (!launch.directory.empty()) posix_spawn_file_actions_addchdir_np(&actions, launch.directory.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(
      &attributes, (launch.own_group ? POSIX_SPAWN_SETPGROUP : 0) | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv.at(0).c_str(), &actions, &attributes, pointers_to(argv).data(),
                                 pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error) throw InputError(fmt::format("cannot run {}: {}", argv[0], std::generic_category().message(error)));
  return pid;
}

}  // namespace

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

bool poll_until(std::span<pollfd> watched, Deadline deadline) {
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    const int ready = ::poll(watched.data(), watched.size(), std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
    if (ready >= 0 || errno != EINTR) return checked(ready, "poll") > 0;
  }
}

bool wait_readable(int descriptor, Deadline deadline) {
  std::array watched{pollfd{descriptor, POLLIN}};
  return poll_until(watched, deadline);
}

Exit exit_of(int wait_status) {
  if (WIFSIGNALED(wait_status)) return {128 + WTERMSIG(wait_status), WTERMSIG(wait_status)};
  return {WEXITSTATUS(wait_status)};
}

Child::Child(const Launch& launch) : pid_(spawn(launch)), exited_(::syscall(SYS_pidfd_open, pid_, 0)) {
  if (exited_) return;
  const int error = errno;
  kill();
  throw std::system_error(error, std::generic_category(), "cannot watch a child process");
}

Child::~Child() { kill(); }

void Child::signal(int number) const {
  if (!exit_) ::kill(pid_, number);
}

void Child::signal_group(int number) const {
  if (!exit_ && ::kill(-pid_, number) != 0) signal(number);
}

std::optional<Exit> Child::wait_until(Deadline deadline) {
  if (!exit_ && wait_readable(exited_.get(), deadline)) kill();
  return exit_;
}

Exit Child::kill() {
  if (exit_) return *exit_;
  // Until the child is reaped its id cannot be reused, so this reaches no stranger.
  ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
  int status = 0;
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) continue;
  exit_ = exit_of(status);
  return *exit_;
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe");
  read = Descriptor(ends[0]);
  write = Descriptor(ends[1]);
}

bool read_tail(int descriptor, std::string& tail, std::size_t most_bytes) {
  std::array<char, 1 << 16> block;
  const ssize_t got = ::read(descriptor, block.data(), block.size());
  if (got <= 0) return false;
  tail.append(block.data(), got);
  if (tail.size() > 2 * most_bytes) tail.erase(0, tail.size() - most_bytes);
  return true;
}

Captured capture(Launch launch, std::chrono::milliseconds timeout, std::size_t most_bytes) {
  const Deadline deadline = after(timeout);
  Pipe out;
  Pipe err;
  launch.descriptors.try_emplace(STDOUT_FILENO, out.write.get());
  launch.descriptors.try_emplace(STDERR_FILENO, err.write.get());
  Child child(launch);
  out.write = Descriptor();
  err.write = Descriptor();

  Captured captured;
  const std::array tails{&captured.out, &captured.err};
  std::array watched{pollfd{out.read.get(), POLLIN}, pollfd{err.read.get(), POLLIN},
                     pollfd{child.exit_event(), POLLIN}};
  // The child's end, not the streams', ends the wait: something that it left behind may hold them open.
  for (bool more = true; more && after({}) < deadline && poll_until(watched, deadline);) {
    more = !watched[2].revents;
    if (!more) child.kill();
    for (std::size_t i = 0; i < tails.size(); ++i) {
      if (!watched[i].revents) continue;
      if (!read_tail(watched[i].fd, *tails[i], most_bytes)) watched[i].fd = -1;
      more = true;
    }
  }
  captured.timed_out = !child.wait_until({});
  captured.exit = child.kill();
  for (std::string* tail : tails) tail->erase(0, tail->size() - std::min(tail->size(), most_bytes));
  return captured;
}

}  // namespace opflake
