#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/analysis/release/results.hpp"
#include "storage/model/delivery.hpp"
#include "storage/model/quarantine.hpp"

namespace opflake::analysis {

enum class Decision { pass, block, pending };
constexpr auto names_of(Decision) { return name_list("pass", "block", "pending"); }

/// A quarantine in force, with the failure that it was made for.
struct Cover {
  Quarantine quarantine;
  FailureFacts seen;
};

struct GateRules {
  std::vector<std::string> required_jobs;
  std::vector<Isa> required_isa;
  std::vector<Cover> covers;
  int rules_version = 0;
  std::vector<Delivery> deliveries;  // the commit's
};

struct Ruling {
  FailureFacts failure;
  std::string reason;
};

struct Gate {
  Decision decision = Decision::pending;
  std::string summary;
  std::vector<std::string> waiting;
  std::vector<std::string> problems;  // what blocks, other than a failure
  std::vector<Ruling> blocking;       // the most harmful first, and each test's together
  std::vector<Ruling> excused;
};

Gate decide_gate(const CommitResults& commit, const GateRules& rules);

/// The quarantine that covers a failure, if any: same test, same kind of failure, and not much larger.
const Quarantine* find_cover(std::span<const Cover> covers, const FailureFacts& failure);

/// The jobs that executed tests in every one of these commits.
std::vector<std::string> common_jobs(std::span<const std::vector<Run>> commits);

}  // namespace opflake::analysis
