#include "server/analysis/release/gate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/analysis/release/precedent.hpp"
#include "server/analysis/release/proof.hpp"

namespace opflake::analysis {
namespace {

// A person has looked at a quarantined failure, so it may grow more than one that is only set aside.
constexpr double kMostGrowthInQuarantine = 10;

bool is_settled(const FailureFacts& failure, const GateRules& rules) {
  return !failure.pending && failure.own.rules == rules.rules_version;
}

// Empty if nothing excuses it.
std::string excuse_for(const Failed& failed, const GateRules& rules) {
  const FailureFacts& failure = *failed.facts;
  const bool of_job = failure.test == kJob;
  if (of_job && failed.run->dismissed) return "An admin has dismissed this run's failure.";
  if (const Quarantine* cover = find_cover(rules.covers, failure))
    return fmt::format("Quarantined by {}: {}", cover->owner, cover->reason);
  if (!is_settled(failure, rules)) return "";
  const Judgement& own = failure.own;
  if (own.cleared && own.severity == Severity::rounding && own.basis >= Basis::op_replay)
    return "Its own output was measured to be within rounding.";
  if (!failed.retried) return "";
  if (of_job && (is_infrastructure(failure) || own.severity < Severity::crash))
    return "The job did not end normally, and a later attempt was complete.";
  return is_infrastructure(failure) ? "An infrastructure failure, and it passed when run again." : "";
}

struct Objection {
  std::string_view reason;
  std::string_view way_out;
};

Objection objection_to(const Failed& failed, const GateRules& rules) {
  constexpr std::string_view kFix =
      "Fix each wrong result and crash, starting from its finding. An admin can quarantine one for a while.";
  const FailureFacts& failure = *failed.facts;
  if (!is_settled(failure, rules)) return {"Its verdict is not final yet.", "Wait for the verdicts."};
  if (std::ranges::any_of(rules.covers, [&](const Cover& cover) { return cover.seen.number == failure.number; }))
    return {"The test's quarantine is for a different failure or ISA.", "Fix the new failure, or quarantine it too."};
  if (is_infrastructure(failure)) {
    return {"An infrastructure failure; run the job again.",
            "Run the job again as a later attempt, so that the test passes in the same variant. Where legs share a "
            "job's name, run them all again, or give each its own --variant."};
  }
  switch (failure.own.severity) {
    case Severity::wrong_result:
      return {failed.retried ? "A wrong result, although it passed on retry." : "A wrong result.", kFix};
    case Severity::crash:
      return {"A crash.", kFix};
    case Severity::rounding:
      return {"It looks like rounding, but only a measurement of its own output can clear it.",
              "Have rounding measured by running the tests with opflake run, or take the finding's advised bound."};
    default:
      return {"Nothing shows that it is harmless.",
              "Take the next step that the finding names, and fix the test or have an admin quarantine it."};
  }
}

// Whether a failure blocks for good, whatever else arrives.
bool rule_on_failures(const Outcomes& commit, const GateRules& rules, Gate& gate) {
  bool blocked = false;
  bool base_awaited = false;
  for (const Failed& failed : commit.failures()) {
    if (std::string excuse = excuse_for(failed, rules); !excuse.empty()) {
      gate.excused.push_back({failed, std::move(excuse)});
      continue;
    }
    const bool settled = is_settled(*failed.facts, rules);
    const bool comparable = settled && !rules.base.empty() && failed.facts->test != kJob;
    const Precedent precedent = comparable ? precedent_of(failed, commit, rules.base) : Precedent::none;
    if (precedent == Precedent::broken || precedent == Precedent::flaky) {
      gate.preexisting.push_back({failed, precedent == Precedent::broken
                                              ? "The base fails in the same way."
                                              : "The base fails in the same way now and then."});
      continue;
    }
    const Objection objection = objection_to(failed, rules);
    gate.blocking.push_back({failed, std::string(objection.reason)});
    gate.offer({std::string(objection.way_out)});
    base_awaited = base_awaited || precedent == Precedent::awaited;
    blocked = blocked || (settled && precedent == Precedent::none);
  }
  if (base_awaited)
    gate.wait_for("The base is still running a job that failed here.",
                  {"Wait for the base's jobs, or fix the failure."});
  std::ranges::stable_sort(gate.blocking, std::greater(),
                           [](const Ruling& ruling) { return ruling.failed.facts->own.severity; });
  return blocked;
}

void await_verdicts(const Outcomes& commit, const GateRules& rules, Gate& gate) {
  std::int64_t replays = 0;
  for (const Run& run : commit.results().runs) replays += run.pending;
  if (replays > 0) {
    gate.wait_for(fmt::format("Replays are not finished: {} to go.", replays),
                  {"Wait for the replays. If their number does not fall, check that a worker is connected."});
  }
  const auto is_outdated = [&](const FailureFacts& failure) { return failure.own.rules != rules.rules_version; };
  if (std::ranges::any_of(commit.results().failures, is_outdated))
    gate.wait_for("Verdicts are being made again under new rules.", {"Wait for the verdicts."});
}

std::string summary_of(const Gate& gate) {
  if (gate.decision == Decision::pending) return gate.waiting.front();
  if (gate.decision == Decision::pass && !gate.preexisting.empty()) return "Nothing fails that the base does not.";
  if (gate.decision == Decision::pass) return gate.excused.empty() ? "No test failed." : "Every failure is excused.";
  if (gate.blocking.empty()) return gate.problems.front();
  return gate.blocking.size() == 1 ? "One failure blocks this commit."
                                   : fmt::format("{} failures block this commit.", gate.blocking.size());
}

}  // namespace

void Gate::wait_for(std::string what, WayOut way_out) {
  if (!std::ranges::count(waiting, what)) waiting.push_back(std::move(what));
  offer(std::move(way_out));
}

void Gate::block_on(std::string problem, WayOut way_out) {
  problems.push_back(std::move(problem));
  offer(std::move(way_out));
}

void Gate::offer(WayOut way_out) {
  if (!std::ranges::count(ways_out, way_out.text, &WayOut::text)) ways_out.push_back(std::move(way_out));
}

Gate decide_gate(const Outcomes& commit, const GateRules& rules) {
  Gate gate;
  demand_proof(commit, rules, gate);
  await_verdicts(commit, rules, gate);
  const bool blocked = rule_on_failures(commit, rules, gate) || !gate.problems.empty();
  if (blocked || (gate.waiting.empty() && !gate.blocking.empty())) {
    gate.decision = Decision::block;
  } else {
    gate.decision = gate.waiting.empty() ? Decision::pass : Decision::pending;
  }
  gate.summary = summary_of(gate);
  return gate;
}

const Quarantine* find_cover(std::span<const Cover> covers, const FailureFacts& failure) {
  for (const auto& [quarantine, seen] : covers) {
    const bool at_level = !quarantine.isa || quarantine.isa == failure.isa;
    if (at_level && repeats(failure, seen, kMostGrowthInQuarantine)) return &quarantine;
  }
  return nullptr;
}

}  // namespace opflake::analysis
