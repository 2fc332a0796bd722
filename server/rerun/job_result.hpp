#pragma once

#include "storage/json/records.hpp"

namespace opflake::rerun {

struct JobResult {
  std::string commit;  // checked out from start to end; empty if unknown
  bool dirty = false;
  std::optional<Finding> finding;
  std::string problem;  // why there is no finding
  std::string host;     // the fleet's worker that ran it, if one did
};
BOOST_DESCRIBE_STRUCT(JobResult, (), (commit, dirty, finding, problem, host))

}  // namespace opflake::rerun
