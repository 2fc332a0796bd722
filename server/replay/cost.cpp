#include "server/replay/cost.hpp"

#include <algorithm>

#include "probes/spec/case.hpp"
#include "storage/json/replay.hpp"

namespace opflake::replay {
namespace {

// Smaller cases get fewer trials as they grow, so that a cell takes a fixed time. From here on the least number of
// trials takes longer.
constexpr double kLongWork = 1e8;
constexpr std::size_t kMostShortCases = 8;
constexpr std::size_t kLongRequestBytes = 1 << 20;  // even reading one takes a while

}  // namespace

bool is_long(std::string_view request) try {
  if (request.size() > kLongRequestBytes) return true;
  const std::vector<std::string> cases = spec::listed_cases(json::from_text<ReplayRequest>(request).opcase);
  return cases.size() > kMostShortCases ||
         std::ranges::any_of(cases, [](const std::string& text) { return spec::parse_case(text).work > kLongWork; });
} catch (const InputError&) {
  return false;  // a worker refuses it at once
}

}  // namespace opflake::replay
