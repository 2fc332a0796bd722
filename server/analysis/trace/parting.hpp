#pragma once

#include <span>
#include <string_view>

#include "storage/model/trace.hpp"

namespace opflake::trace {

/// The ops of one test, as one CPU and backend ran them.
struct Leg {
  std::string_view name;
  std::span<const Fingerprint> ops;
};

/// A sentence on the first op at which the two differ. Empty if they do at none.
std::string first_parting(const Leg& one, const Leg& other);

}  // namespace opflake::trace
