#pragma once

#include <span>
#include <string>

#include "storage/model/replay.hpp"

namespace opflake::replay {

/// Joins the replays of one request from several hosts. A cell that one part could not run is dropped where another
/// part ran it.
Replay merge(std::span<const Replay> parts);

/// The same, from and to the JSON that jobs hold.
std::string merge_jobs(std::span<const std::string> parts);

}  // namespace opflake::replay
