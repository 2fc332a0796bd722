#include "server/replay/worker.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <csignal>
#include <cstring>
#include <utility>

#include "storage/model/errors.hpp"

namespace opflake::replay {
namespace {

// oneDNN and OpenMP read many variables that change results, so a worker inherits only these.
constexpr auto kInherited = name_list("PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS");

bool is_fault(int signal) { return std::ranges::count(std::array{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}, signal); }

spec::Answer lost_answer(CellStatus status, const std::string& why) {
  spec::Answer answer{.error = why};
  answer.cell.status = status;
  answer.cell.detail = why;
  return answer;
}

}  // namespace

Worker::Worker(std::filesystem::path probe, Isa level, const Workplace& workplace)
    : probe_(std::move(probe)), level_(level), workplace_(workplace) {}

void Worker::warm_up(const std::shared_ptr<const std::string>& load) {
  // One that ended while it was idle is replaced at no cell's cost.
  if (child_ && (loaded_.expired() || !unanswered_) && child_->wait_until({})) stop();
  if (!child_) {
    std::array<int, 2> ends{};
    checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    channel_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    Launch launch{.argv = {probe_, std::string(name_of(level_)), std::to_string(workplace_.memory_mib)},
                  .environment = {{"OMP_WAIT_POLICY", "passive"}},
                  .inherit_environment = false,
                  .descriptors = {{STDERR_FILENO, STDERR_FILENO},
                                  {spec::kChannelDescriptor, theirs.get()},
                                  {spec::kMemoryDescriptor, workplace_.memory.get()}}};
    for (std::string_view name : kInherited) {
      if (const char* value = std::getenv(std::string(name).c_str())) launch.environment.emplace(name, value);
    }
    child_.emplace(launch);
  }
  if (loaded_.lock() == load) return;
  loaded_ = load;
  holds_case_ = true;
  write_line(*load);
}

void Worker::send(const std::shared_ptr<const std::string>& load, const spec::Order& order) {
  warm_up(load);
  write_line(spec::line_of(order));
}

void Worker::release() {
  if (!std::exchange(holds_case_, false)) return;
  loaded_.reset();
  write_line(spec::line_of(spec::Order{}));
}

void Worker::signal_stop() const {
  if (child_) child_->signal(SIGKILL);
}

void Worker::stop() {
  child_.reset();
  received_.clear();
  loaded_.reset();
  holds_case_ = false;
  unanswered_ = 0;
}

// False at the deadline, or when the process has ended and there is nothing left to read.
bool Worker::await(int descriptor, short events) {
  std::array watched{pollfd{descriptor, events}, pollfd{child_->exit_event(), POLLIN},
                     pollfd{workplace_.cancelled.get(), POLLIN}};
  poll_until(watched, deadline_);
  if (watched[2].revents) throw Unavailable("the replay was cancelled");
  return watched[0].revents != 0;
}

// A line that cannot be written is noticed as an answer that does not come.
void Worker::write_line(std::string_view line) {
  ++unanswered_;
  deadline_ = after(workplace_.timeout);
  while (!line.empty()) {
    const ssize_t sent = ::send(channel_.get(), line.data(), line.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && (errno != EAGAIN || !await(channel_.get(), POLLOUT))) return;
    line.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

std::optional<std::string> Worker::read_line() {
  std::size_t end = 0;
  while ((end = received_.find('\n')) == std::string::npos) {
    std::array<char, 1 << 16> block;
    const ssize_t got = await(channel_.get(), POLLIN) ? ::read(channel_.get(), block.data(), block.size()) : 0;
    if (got <= 0) return std::nullopt;
    received_.append(block.data(), got);
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

spec::Answer Worker::lose(bool in_kernel) {
  const std::optional<Exit> exit = child_->wait_until(deadline_);
  stop();
  if (!exit)
    return lost_answer(CellStatus::timeout,
                       fmt::format("the worker did not answer within {} s", workplace_.timeout.count()));
  if (!exit->signal)
    return lost_answer(CellStatus::crash, fmt::format("the worker exited with status {}", exit->status));
  spec::Answer answer = lost_answer(
      CellStatus::crash, fmt::format("the worker ended with signal {} ({})", exit->signal, ::strsignal(exit->signal)));
  answer.cell.kernel_died = in_kernel && is_fault(exit->signal);
  return answer;
}

spec::Answer Worker::receive() {
  for (;;) {
    const std::optional<std::string> line = read_line();
    if (!line) return lose(unanswered_ == 1);
    spec::Answer answer;
    try {
      answer = spec::answer_from(*line);
    } catch (const InputError& error) {
      answer.error = fmt::format("its answer was unreadable: {}", error.what());
    }
    if (!answer.error.empty()) {
      stop();
      return lost_answer(CellStatus::crash, "the worker failed: " + answer.error);
    }
    if (!answer.onednn_version.empty()) onednn_version_ = answer.onednn_version;
    if (--unanswered_ == 0) return answer;
  }
}

}  // namespace opflake::replay
