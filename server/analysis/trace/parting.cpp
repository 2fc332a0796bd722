#include "server/analysis/trace/parting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace opflake::trace {
namespace {

// On a direction of random signs, the square of a projection is on average the square of the length.
double relative_distance(const Fingerprint& one, const Fingerprint& other) {
  const std::size_t count = std::min(one.projections.size(), other.projections.size());
  double squares = 0;
  for (std::size_t i = 0; i < count; ++i) squares += std::pow(one.projections[i] - other.projections[i], 2);
  return std::sqrt(squares / static_cast<double>(count)) / std::max(one.norm, other.norm);
}

}  // namespace

std::string first_parting(const Leg& one, const Leg& other) {
  const auto alike = [](const Fingerprint& a, const Fingerprint& b) { return a.op == b.op && a.bits == b.bits; };
  const auto [left, right] = std::ranges::mismatch(one.ops, other.ops, alike);
  if (left == one.ops.end() || right == other.ops.end()) return {};
  const std::string_view place = std::string_view(left->place).substr(left->place.rfind('/') + 1);
  const std::string start = fmt::format("Its ops as {} and as {} first differ at {}", one.name, other.name, place);
  if (left->op != right->op) return fmt::format("{}, where one runs {} and the other {}.", start, left->op, right->op);
  const double distance = relative_distance(*left, *right);
  return fmt::format("{}, in {}{}.", start, left->op,
                     distance > 0 ? fmt::format(", by about {:.0e} of its result", distance) : "");
}

}  // namespace opflake::trace
