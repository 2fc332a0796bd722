#include "server/runner/supervise.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>

#include "server/rerun/descendants.hpp"
#include "server/system/files.hpp"
#include "storage/model/errors.hpp"

namespace opflake::runner {
namespace {

constexpr std::uintmax_t kMostOutputMb = 256;

}  // namespace

Captured supervise(Launch launch, const ProcessLimits& limits, const std::stop_token& stop) {
  const TempDir scratch;
  const std::filesystem::path out_file = scratch.path() / "out", err_file = scratch.path() / "err";
  const auto create = [](const std::filesystem::path& file) {
    return Descriptor(
        checked(::open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), "cannot make " + file.string()));
  };
  const Descriptor out = create(out_file), err = create(err_file);
  launch.descriptors.insert({{STDOUT_FILENO, out.get()}, {STDERR_FILENO, err.get()}});

  const Deadline deadline = after(std::chrono::seconds(limits.seconds));
  Child child(launch);
  std::string limit;
  while (limit.empty() && !stop.stop_requested() && !child.wait_until(after(std::chrono::milliseconds(100)))) {
    if (after({}) > deadline) {
      limit = fmt::format("time limit of {} s", limits.seconds);
    } else if (rerun::memory_kb_of_tree(child.pid()) > limits.memory_mb * 1024) {
      limit = fmt::format("memory limit of {} MB", limits.memory_mb);
    } else if (file_size(out_file) + file_size(err_file) > kMostOutputMb << 20) {
      limit = fmt::format("limit of {} MB of output", kMostOutputMb);
    }
  }
  if (!child.wait_until({})) {
    // Stopped, it starts no more, and still adopts the orphans.
    child.signal(SIGSTOP);
    rerun::kill_descendants(child.pid());
  }
  Captured ran{.exit = child.kill()};
  if (stop.stop_requested()) throw Unavailable("the job was stopped");
  const auto end_of = [](const std::filesystem::path& file) {
    const MappedFile mapped(file);
    const std::string_view bytes = mapped.bytes();
    return std::string(bytes.substr(bytes.size() - std::min<std::size_t>(bytes.size(), 64 << 20)));
  };
  ran.out = end_of(out_file);
  ran.err = limit.empty() ? end_of(err_file) : "it passed the " + limit;
  return ran;
}

}  // namespace opflake::runner
