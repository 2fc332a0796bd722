#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/model/report.hpp"
#include "storage/model/time.hpp"

namespace opflake {

using Id = std::int64_t;

/// A test's number within its project.
using TestNumber = std::uint32_t;

/// One upload.
struct Run {
  Id id = 0;
  std::string commit;
  std::string branch;
  std::string tag;
  std::string job;
  std::string run;  // CI's own id
  std::optional<std::int64_t> attempt;
  std::string url;
  Time started;
  Time received;
  Machine machine;
  Counts counts;
  std::int64_t pending = 0;  // replay jobs not yet finished
  std::vector<RejectedFile> rejected;
};

inline bool executed_tests(const Run& run) { return run.counts.total > run.counts.skipped; }

}  // namespace opflake
