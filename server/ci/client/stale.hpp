#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "server/ci/client/variables.hpp"

/// A runner that aborts writes no report, and the one that an earlier build left must not stand in for it.
namespace opflake::ci {

/// Removes the files that are older than the job, and returns them.
std::vector<std::filesystem::path> drop_stale(std::vector<std::filesystem::path>& files, const CiEnvironment& job);

/// Where CI keeps its workspace and does not tell when a job began, leaves a hidden note beside each file, by which a
/// later build knows it.
void note_as_sent(std::span<const std::filesystem::path> files, const CiEnvironment& job);

}  // namespace opflake::ci
