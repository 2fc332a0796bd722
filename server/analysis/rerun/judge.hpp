#pragma once

#include <functional>
#include <span>

#include "server/analysis/rerun/trials.hpp"

namespace opflake::rerun {

/// Judges a failed trial by its text, as a log's would be.
using TextJudge = std::function<Finding(const Trial&)>;

struct JudgedTest {
  Finding finding;
  std::optional<Setting> failing;  // where the worst failure happened
};

/// `runs` has at least one trial that ran, and each setting's `cpu` indexes `cpus`.
JudgedTest judge_reruns(const TestRuns& runs, std::span<const Cpu> cpus, const TextJudge& judge_text);

}  // namespace opflake::rerun
