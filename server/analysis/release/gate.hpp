#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/analysis/release/expectations.hpp"
#include "server/analysis/release/outcomes.hpp"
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
  Expectations expected;
  std::optional<std::vector<std::string>> required_jobs;  // where they are configured, no other job is waited for
  std::vector<Isa> required_isa;
  std::vector<Retirement> retired;  // those that hold on the commit's branches
  std::vector<Acceptance> accepted;
  std::vector<Cover> covers;
  int rules_version = 0;
  std::vector<Delivery> deliveries;  // the commit's
  std::span<const Outcomes> base;    // newest first; none for the strict gate
};

struct Ruling {
  Failed failed;
  std::string reason;
};

/// What can be done about a block or a wait.
struct WayOut {
  enum class AdminCall { none, retire, accept, dismiss_run, dismiss_delivery };

  std::string text;
  AdminCall call = AdminCall::none;
  Variant variant;  // to retire
  Id id = 0;        // to dismiss
};

/// It points into the commit's outcomes.
struct Gate {
  Decision decision = Decision::pending;
  std::string summary;
  std::vector<std::string> waiting;
  std::vector<std::string> problems;  // what blocks, other than a failure
  std::vector<Ruling> blocking;       // the most harmful first, and each test's together
  std::vector<Ruling> excused;
  std::vector<Ruling> preexisting;
  std::vector<TestsNotRun> not_run;
  std::vector<WayOut> ways_out;

  void wait_for(std::string what, WayOut way_out);
  void block_on(std::string problem, WayOut way_out);
  void offer(WayOut way_out);
};

/// It passes only on proof: every run is complete, all that was expected has run, and every failure is accounted for.
Gate decide_gate(const Outcomes& commit, const GateRules& rules);

/// The quarantine that covers a failure, if any: same test, same assertion, and not much larger.
const Quarantine* find_cover(std::span<const Cover> covers, const FailureFacts& failure);

}  // namespace opflake::analysis
