#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/job.hpp"

/// Which workers run what. Pure.
namespace opflake::fleet {

/// Workers that can stand in for each other, and so share a queue.
struct WorkerClass {
  std::string queue;
  WorkerStatus offer;  // what each has; `slots` is their sum
  int tasks = 0;       // that wait for them or are under way
};

/// The matrix of a request that names no levels: as on one host, all that there is, and always up to AVX-512.
std::vector<Isa> default_levels(const std::vector<WorkerClass>& classes);

/// The levels that each queue gets. A level goes to the class whose own top level is nearest above it, so a real CPU
/// is preferred to a posed one; also to each other vendor that is as near, and to the nearest class with each other
/// oneDNN version. A level that no class has goes to the highest one that is used, which reports it unavailable.
/// `classes` is not empty.
std::map<std::string, std::vector<Isa>> route_replay(std::vector<WorkerClass> classes, std::span<const Isa> levels);

/// Of the classes with the project's runner, the one that can pose as the most CPUs.
std::optional<std::string> route_rerun(std::vector<WorkerClass> classes, std::string_view project);

}  // namespace opflake::fleet
