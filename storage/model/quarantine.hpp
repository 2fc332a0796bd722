#pragma once

#include <optional>
#include <string>

#include "storage/model/run.hpp"

namespace opflake {

/// A person's decision that one failure of one test need not block a release, for a while.
struct Quarantine {
  Id id = 0;
  std::string test;
  Id finding = 0;  // the failure that the person saw
  std::string owner;
  std::string reason;
  std::optional<Isa> isa;
  Time created;
  Time expires;
  std::optional<Time> lifted;
};

}  // namespace opflake
