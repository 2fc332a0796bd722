#pragma once

#include <optional>

#include "storage/model/replay.hpp"

namespace opflake::analysis {

/// The tightest bound that holds in all cells and for CI's output, with room for the errors of new inputs. Nothing
/// where the replay did not measure for it.
std::optional<Advice> safe_bound(const Replay& replay);

}  // namespace opflake::analysis
