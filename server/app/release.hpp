#pragma once

#include <string>
#include <vector>

#include "server/analysis/release/compare.hpp"
#include "server/analysis/release/gate.hpp"
#include "server/app/reading.hpp"

namespace opflake::app {

struct CommitGate {
  std::string commit;
  analysis::Gate gate;
};

/// `commit` may also be a tag or a branch. One that has no run yet is pending.
CommitGate gate_of(Reading& reading, const std::string& commit);

struct Comparison {
  std::string base;
  std::string head;
  std::vector<analysis::Difference> differences;
};

/// With no `base`, the commit before `head` on its branch. Throws NotFound.
Comparison compare(Reading& reading, const std::string& base, const std::string& head);

}  // namespace opflake::app
