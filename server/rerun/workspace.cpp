#include "server/rerun/workspace.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "server/rerun/descendants.hpp"

namespace opflake::rerun {
namespace {

std::atomic<bool> ending = false;

sigset_t ending_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction present{};
    if (::sigaction(number, nullptr, &present) == 0 && present.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  return signals;
}

[[noreturn]] void end_at_signal(const sigset_t& signals, const std::filesystem::path& folder) {
  int number = 0;
  ::sigwait(&signals, &number);
  ending = true;
  kill_descendants(::getpid());
  // The other threads may still be adding and removing files, which makes a pass fail.
  std::error_code error;
  for (int pass = 0; pass == 0 || (error && pass < 100); ++pass) std::filesystem::remove_all(folder, error);
  ::_exit(128 + number);
}

}  // namespace

Workspace::Workspace() {
  adopt_orphans();
  const sigset_t signals = ending_signals();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(end_at_signal, signals, path()).detach();
}

Workspace::~Workspace() {
  wait_if_ending();
  kill_descendants(::getpid());
}

void wait_if_ending() {
  while (ending) ::pause();
}

}  // namespace opflake::rerun
