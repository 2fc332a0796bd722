#include "server/step/passthrough.hpp"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>

namespace opflake::step {
namespace {

constexpr std::size_t kKeptOfEachEnd = 64 << 20;
constexpr std::string_view kOutputDropped = "\n[opflake dropped the middle of this output]\n";

void keep(std::string& output, std::string_view bytes) {
  output += bytes;
  if (output.size() > 3 * kKeptOfEachEnd)
    output.replace(kKeptOfEachEnd, output.size() - 2 * kKeptOfEachEnd, kOutputDropped);
}

// A reader that has gone away must not cost the run its upload.
void write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t put = ::write(descriptor, bytes.data(), bytes.size());
    if (put >= 0) {
      bytes.remove_prefix(put);
    } else if (errno == EAGAIN) {
      std::array room{pollfd{descriptor, POLLOUT}};
      poll_until(room, Deadline::max());
    } else if (errno != EINTR) {
      return;
    }
  }
}

// False at the end of the stream.
bool relay(int from, int to, std::string& output) {
  std::array<char, 1 << 16> block;
  const ssize_t got = ::read(from, block.data(), block.size());
  if (got <= 0) return false;
  const std::string_view bytes(block.data(), got);
  write_all(to, bytes);
  keep(output, bytes);
  return true;
}

}  // namespace

HeldSignals::HeldSignals() {
  sigset_t held;
  sigemptyset(&held);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) sigaddset(&held, number);
  ::pthread_sigmask(SIG_BLOCK, &held, &before_);
  descriptor_ = Descriptor(checked(::signalfd(-1, &held, SFD_CLOEXEC), "signalfd"));
}

HeldSignals::~HeldSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

PassedThrough pass_through(Launch launch, const HeldSignals& signals) {
  std::signal(SIGPIPE, SIG_IGN);
  Pipe out;
  Pipe err;
  launch.descriptors = {{STDOUT_FILENO, out.write.get()}, {STDERR_FILENO, err.write.get()}};
  if (::fcntl(STDIN_FILENO, F_GETFD) >= 0) launch.descriptors[STDIN_FILENO] = STDIN_FILENO;
  // Only the foreground group may read a terminal. Elsewhere a group of its own gets each signal once.
  launch.own_group = !::isatty(STDIN_FILENO);
  Child child(launch);
  out.write = Descriptor();
  err.write = Descriptor();

  PassedThrough result;
  std::array watched{pollfd{out.read.get(), POLLIN}, pollfd{err.read.get(), POLLIN},
                     pollfd{signals.descriptor(), POLLIN}, pollfd{child.exit_event(), POLLIN}};
  // The child's end, not the streams', ends the wait: something that it left behind may hold them open.
  for (bool more = true; more && poll_until(watched, Deadline::max());) {
    more = !watched[3].revents;
    if (!more) child.kill();
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      pollfd& pipe = watched[stream - STDOUT_FILENO];
      if (!pipe.revents) continue;
      if (!relay(pipe.fd, stream, result.output)) pipe.fd = -1;
      more = true;
    }
    if (signalfd_siginfo sent{}; watched[2].revents && ::read(signals.descriptor(), &sent, sizeof sent) > 0) {
      result.interrupted = true;
      // The terminal has sent its own to the whole group.
      if (launch.own_group || sent.ssi_code != SI_KERNEL) child.signal_group(sent.ssi_signo);
    }
  }
  result.exit = child.kill();
  return result;
}

}  // namespace opflake::step
