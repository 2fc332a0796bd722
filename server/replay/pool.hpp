#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/machine.hpp"

namespace opflake {
struct Replay;
struct ReplayRequest;
}  // namespace opflake

namespace opflake::replay {

struct PoolOptions {
  std::vector<std::filesystem::path> probes;  // one per oneDNN version; none means the opflake-probe beside opflake
  std::chrono::seconds cell_timeout{120};
  int memory_mib = 8192;  // of each worker
};

/// What a pool can run.
struct Abilities {
  std::vector<Isa> levels;
  std::vector<std::string> onednn_versions;
};

/// Warm probe workers, one per probe and ISA level, started when first needed. It runs one replay at a time.
class Pool {
 public:
  explicit Pool(PoolOptions options = {});
  ~Pool();

  /// Throws InputError for a case that cannot be run. A worker's crash or hang costs only its cell.
  Replay run(const ReplayRequest& request);

  /// The same, from and to the JSON that jobs hold.
  std::string run_job(std::string_view request);

  Abilities abilities();

  /// From any thread: makes the replay under way, and every later one, throw Unavailable at once.
  void cancel();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opflake::replay
