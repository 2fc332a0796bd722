#pragma once

#include <string>
#include <vector>

#include "tests/gate/project.hpp"

namespace opflake::test {

/// A made-up project's CI at one commit, with the truth that the gate is not told.
struct Pipeline {
  std::vector<Sent> usual;    // what each earlier commit sent
  std::vector<Sent> uploads;  // those that arrived, in order
  std::vector<Sent> rerun;    // a last attempt in which every leg passes

  bool has_wrong_result = false;
  bool has_gap = false;   // some leg never ended normally, or never passed one of its tests
  bool is_plain = false;  // every leg's last attempt passed, and either the legs have names or all were run again
};

/// Jobs, workflows, matrices and shards; tests that are deleted and moved; and legs that run out of memory, give wrong
/// results, are killed, are refused, are lost and are retried.
Pipeline make_pipeline(unsigned seed);

}  // namespace opflake::test
