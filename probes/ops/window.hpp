#pragma once

#include <cstdint>
#include <vector>

#include "probes/spec/geometry.hpp"

namespace opflake::ops {

constexpr std::int32_t kPadding = -1;
constexpr std::int32_t kOverhang = -2;

/// For each tap of the kernel, and within it each output position, the place in one channel's input that it reads.
std::vector<std::int32_t> window_places(const spec::SlidingWindow& window);

}  // namespace opflake::ops
