#include "server/replay/worker.hpp"

#include <fmt/format.h>

#include <csignal>
#include <cstring>
#include <utility>

#include "storage/model/errors.hpp"

namespace opflake::replay {
namespace {

bool is_fault(int signal) { return std::ranges::count(std::array{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}, signal); }

spec::Answer lost_answer(CellStatus status, const std::string& why) {
  spec::Answer answer{.error = why};
  answer.cell.status = status;
  answer.cell.detail = why;
  return answer;
}

}  // namespace

Worker::Worker(Probe& probe, Isa level, const Workplace& workplace)
    : probe_(probe), level_(level), workplace_(workplace) {}

void Worker::warm_up(const std::shared_ptr<const std::string>& load) {
  // One that ended while it was idle is replaced at no cell's cost.
  if (channel_ && (loaded_.expired() || !unanswered_) && channel_->is_closed()) stop();
  if (!channel_) channel_.emplace(probe_.start_worker(level_));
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

Exit Worker::stop() {
  if (!channel_) return {};
  const Exit exit = probe_.end_worker(level_);
  channel_.reset();
  loaded_.reset();
  holds_case_ = false;
  unanswered_ = 0;
  return exit;
}

void Worker::write_line(std::string_view line) {
  ++unanswered_;
  channel_->write_line(line);
}

spec::Answer Worker::lose(bool in_kernel) {
  const bool hangs = !channel_->is_closed();
  const Exit exit = stop();
  if (hangs)
    return lost_answer(CellStatus::timeout,
                       fmt::format("the worker did not answer within {} s", workplace_.timeout.count()));
  if (!exit.signal) return lost_answer(CellStatus::crash, fmt::format("the worker exited with status {}", exit.status));
  spec::Answer answer = lost_answer(
      CellStatus::crash, fmt::format("the worker ended with signal {} ({})", exit.signal, ::strsignal(exit.signal)));
  answer.cell.kernel_died = in_kernel && is_fault(exit.signal);
  return answer;
}

spec::Answer Worker::receive() {
  for (;;) {
    const std::optional<std::string> line = channel_->read_line();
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
