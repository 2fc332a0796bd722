#include "server/rerun/workspace.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "server/rerun/descendants.hpp"
#include "server/system/process.hpp"

namespace opflake::rerun {
namespace {

constexpr int kNotStopped = -1;

std::atomic<bool> ending = false;
std::atomic<int> stop_cause = kNotStopped;
std::mutex killing;
bool working = true;  // under `killing`; afterwards the process may start children that are none of the work's

sigset_t ending_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction present{};
    if (::sigaction(number, nullptr, &present) == 0 && present.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  return signals;
}

// Returns the signal that is to end the process.
int stop_then_wait(const sigset_t& signals, const GracefulStop& graceful) {
  const Deadline deadline = graceful.budget ? after(*graceful.budget) : Deadline::max();
  for (const timespec tick{.tv_nsec = 100'000'000};;) {
    const int number = ::sigtimedwait(&signals, nullptr, &tick);
    const std::scoped_lock lock(killing);
    if (number > 0 && (stop_cause > 0 || !working)) return number;
    if (!working) continue;
    if (number > 0 || (stop_cause == kNotStopped && after({}) > deadline)) stop_cause = std::max(number, 0);
    if (stop_cause != kNotStopped) kill_descendants(::getpid());
  }
}

[[noreturn]] void end_at_signal(const sigset_t& signals, const std::filesystem::path& folder,
                                std::optional<GracefulStop> graceful) {
  int number = graceful ? stop_then_wait(signals, *graceful) : 0;
  if (!graceful) ::sigwait(&signals, &number);
  ending = true;
  kill_descendants(::getpid());
  // The other threads may still be adding and removing files, which makes a pass fail.
  std::error_code error;
  for (int pass = 0; pass == 0 || (error && pass < 100); ++pass) std::filesystem::remove_all(folder, error);
  ::_exit(128 + number);
}

}  // namespace

Workspace::Workspace(std::optional<GracefulStop> graceful) {
  adopt_orphans();
  const sigset_t signals = ending_signals();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(end_at_signal, signals, path(), graceful).detach();
}

Workspace::~Workspace() {
  wait_if_ending();
  const std::scoped_lock lock(killing);
  working = false;
  kill_descendants(::getpid());
}

void wait_if_ending() {
  while (ending) ::pause();
}

void throw_if_stopped() {
  wait_if_ending();
  if (stopped_by()) throw Stopped();
}

std::optional<int> stopped_by() {
  const int cause = stop_cause;
  return cause == kNotStopped ? std::nullopt : std::optional(cause);
}

}  // namespace opflake::rerun
