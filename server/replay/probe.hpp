#pragma once

#include <filesystem>
#include <optional>

#include "server/replay/channel.hpp"
#include "storage/model/machine.hpp"

namespace opflake::replay {

/// An opflake-probe process, started when first needed and again after it is lost. It loads oneDNN once, which takes
/// longer than a small replay, and forks a worker for each level.
class Probe {
 public:
  Probe(std::filesystem::path program, const Workplace& workplace);
  ~Probe();

  const std::filesystem::path& program() const { return program_; }

  /// Has it fork the level's worker, without waiting.
  Channel start_worker(Isa level);

  /// Kills the level's worker if it still runs, and says how it ended. If the probe itself is lost, that is how.
  Exit end_worker(Isa level);

 private:
  void start();

  std::filesystem::path program_;
  const Workplace& workplace_;
  std::optional<Child> child_;
  std::optional<Channel> channel_;
};

}  // namespace opflake::replay
