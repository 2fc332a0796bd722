#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "server/analysis/bisect/bisect.hpp"
#include "server/rerun/suite.hpp"

namespace opflake::bisect {

struct LocalBisection {
  std::string good;  // any name that git knows
  std::string bad;
  std::string build;  // a shell command
  std::chrono::seconds build_timeout{};
  rerun::Suite suite;
  std::optional<rerun::RunnerKind> kind;
  Goal goal;
  bool afresh = false;  // forget an interrupted attempt
  std::function<void(std::string_view line)> progress;
};

/// Bisects the repository of the current folder, in a copy under the user's cache, where an interrupted bisection of
/// the same kind is taken up again. It changes this process's folder and environment. Throws InputError.
Conclusion bisect_here(LocalBisection asked);

}  // namespace opflake::bisect
