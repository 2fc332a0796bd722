#pragma once

#include <string>
#include <vector>

#include "storage/model/trial.hpp"

namespace opflake::rerun {

/// All of one test's trials.
struct TestRuns {
  std::string test;
  std::vector<Trial> trials;

  bool has_hint(std::string_view hint) const;
  bool has_onednn() const;
};

/// The indices of the failures worth a close look: the worst of each kind in each cell, once for equal bits.
std::vector<std::size_t> telling_failures(const TestRuns& runs);

}  // namespace opflake::rerun
