#pragma once

#include "storage/model/finding.hpp"
#include "storage/model/replay.hpp"

namespace opflake::analysis {

/// The finding for a replayed op case, with the basis `op-replay`.
Finding judge_replay(const Replay& replay);

}  // namespace opflake::analysis
