#include "server/replay/probe.hpp"

#include <sys/socket.h>

#include <array>

#include "probes/spec/messages.hpp"

namespace opflake::replay {
namespace {

// oneDNN and OpenMP read many variables that change results, so a probe inherits only these.
constexpr auto kInherited = name_list("PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS");

constexpr std::chrono::seconds kTimeToEnd{5};

}  // namespace

Probe::Probe(std::filesystem::path program, const Workplace& workplace)
    : program_(std::move(program)), workplace_(workplace) {}

// Without its channel it ends its workers and waits for them. Killing it would leave them to be orphans.
Probe::~Probe() {
  if (!child_) return;
  channel_.reset();
  std::array watched{pollfd{child_->exit_event(), POLLIN}, pollfd{workplace_.cancelled.get(), POLLIN}};
  ::poll(watched.data(), watched.size(), std::chrono::milliseconds(kTimeToEnd).count());
}

void Probe::start() {
  Descriptor theirs;
  channel_.emplace(SOCK_SEQPACKET, theirs, workplace_);
  Launch launch{.argv = {program_, std::to_string(workplace_.memory_mib)},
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

Channel Probe::start_worker(Isa level) {
  if (!child_ || child_->wait_until({})) start();
  Descriptor theirs;
  Channel channel(SOCK_STREAM, theirs, workplace_);
  channel_->write_line(spec::line_of(spec::Order{.step = spec::Step::fork, .level = level}), theirs);
  return channel;
}

Exit Probe::end_worker(Isa level) {
  if (!child_) return {};
  try {
    channel_->write_line(spec::line_of(spec::Order{.step = spec::Step::end, .level = level}));
    if (const auto line = channel_->read_line()) return exit_of(spec::answer_from(*line).wait_status);
  } catch (const std::runtime_error&) {
    return child_->kill();  // it is cancelled, or makes no sense
  }
  return child_->kill();
}

}  // namespace opflake::replay
