#pragma once

#include <optional>
#include <span>

#include "server/analysis/log/weigh.hpp"
#include "storage/model/finding.hpp"
#include "storage/model/report.hpp"

namespace opflake::analysis {

/// The finding for a failure that only its text describes. `evidence` has an item for each attempt, empty for a pass.
/// The verdict is never `cleared`: nothing here measures the user's output.
Finding judge_log(const Failure& failure, std::span<const Evidence> evidence,
                  const std::optional<Surrogate>& surrogate = {});

}  // namespace opflake::analysis
