#pragma once

#include <functional>
#include <string>

#include "storage/model/replay.hpp"
#include "storage/model/report.hpp"

namespace opflake {

/// Raised whenever a rule changes, so that stored verdicts are made again.
constexpr int kRulesVersion = 3;

struct Assessment {
  Finding finding;
  /// The JSON of the ReplayRequest that would tell more, or empty. Failures of one cause get the same bytes, which
  /// is how they come to share a replay.
  std::string replay_request;
};

/// Gives the replay that has answered a request, or null.
using FindReplay = std::function<const Replay*(const std::string& request)>;

/// The one path from a failure to its finding, for the daemon and the command line alike. Safe to call from any thread.
Assessment assess(const Failure& failure, const FindReplay& find_replay);

/// For a caller that already has the replay, or none.
inline Assessment assess(const Failure& failure, const Replay* replay = nullptr) {
  return assess(failure, [replay](const std::string& /*request*/) { return replay; });
}

/// Moves the op cases that cannot be run to `rejected`, as one bad file in an archive is. Throws InputError if nothing
/// else is left.
void set_aside_unrunnable(Report& report);

}  // namespace opflake
