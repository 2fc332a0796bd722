#include "server/analysis/release/gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace opflake::analysis {
namespace {

// Errors of one cause scatter with the inputs; one this many times larger is another failure.
constexpr double kMostErrorGrowth = 10;

// Two uploads of one attempt are shards, not a retry, and so are uploads that nothing ties to one job.
bool is_retry_of(const Run& later, const Run& run) {
  if (later.job != run.job) return false;
  if (later.run == run.run && (later.attempt || run.attempt))
    return later.attempt.value_or(1) > run.attempt.value_or(1);
  if (run.job.empty() || (later.run == run.run && !run.run.empty())) return false;
  return std::pair(later.started, later.id) > std::pair(run.started, run.id);
}

bool job_then_passed(const CommitResults& commit, const Run& run) {
  const auto clean = [](const Run& part) { return part.counts.failed == 0 && part.rejected.empty(); };
  return std::ranges::any_of(commit.runs, [&](const Run& retry) {
    if (!is_retry_of(retry, run) || !executed_tests(retry)) return false;
    return std::ranges::all_of(commit.runs, [&](const Run& part) {
      const bool same_attempt =
          part.job == retry.job && part.run == retry.run && !is_retry_of(part, retry) && !is_retry_of(retry, part);
      return !same_attempt || clean(part);
    });
  });
}

class Judge {
 public:
  Judge(const CommitResults& commit, const GateRules& rules) : commit_(commit), rules_(rules) {
    for (const Run& run : commit.runs) runs_[run.id] = &run;
  }

  bool is_settled(const FailureFacts& failure) const {
    return !failure.pending && failure.own.rules == rules_.rules_version;
  }

  /// Empty if nothing excuses it.
  std::string excuse(const FailureFacts& failure) {
    if (const Quarantine* cover = find_cover(rules_.covers, failure)) {
      return fmt::format("Quarantined by {}: {}", cover->owner, cover->reason);
    }
    if (!is_settled(failure)) return "";
    const Judgement& own = failure.own;
    if (own.cleared && own.severity == Severity::rounding && own.basis >= Basis::op_replay) {
      return "Its own output was measured to be within rounding.";
    }
    if (own.class_ == Class::infrastructure && own.severity != Severity::wrong_result && passed_since(failure)) {
      return "An infrastructure failure, and it passed when run again.";
    }
    return "";
  }

  std::string objection(const FailureFacts& failure) const {
    if (!is_settled(failure)) return "Its verdict is not final yet.";
    const auto same_test = [&](const Cover& cover) { return cover.seen.number == failure.number; };
    if (std::ranges::any_of(rules_.covers, same_test))
      return "The test's quarantine is for a different failure or ISA.";
    if (failure.own.class_ == Class::infrastructure) return "An infrastructure failure; run the job again.";
    switch (failure.own.severity) {
      case Severity::wrong_result:
        return failure.recovered ? "A wrong result, although it passed on retry." : "A wrong result.";
      case Severity::crash:
        return "A crash.";
      case Severity::rounding:
        return "It looks like rounding, but only a replay with its output or a rerun can clear it.";
      default:
        return "Nothing shows that it is harmless.";
    }
  }

 private:
  bool passed_since(const FailureFacts& failure) {
    const Run& run = *runs_.at(failure.run);
    const auto [job, is_new] = job_passed_.try_emplace(run.id);
    if (is_new) job->second = job_then_passed(commit_, run);
    return failure.recovered || job->second || std::ranges::any_of(commit_.runs, [&](const Run& other) {
             const bool same_place = other.job == run.job && (is_retry_of(other, run) || other.machine == run.machine);
             return same_place && other.started >= run.started && commit_.passed(other.id, failure.number);
           });
  }

  const CommitResults& commit_;
  const GateRules& rules_;
  std::map<Id, const Run*> runs_;
  std::map<Id, bool> job_passed_;
};

std::string job_label(const Run& run) { return run.job.empty() ? fmt::format("Run {}", run.id) : "Job " + run.job; }

// A file that could not be read, or a failure that was counted and not described, may hide anything.
std::vector<std::string> blind_spots(const CommitResults& commit) {
  std::map<Id, std::int64_t> described;
  for (const FailureFacts& failure : commit.failures) ++described[failure.run];
  std::vector<std::string> problems;
  for (const Run& run : commit.runs) {
    if (run.counts.failed > described[run.id]) {
      problems.push_back(
          fmt::format("{} counts {} failures and describes {}.", job_label(run), run.counts.failed, described[run.id]));
    }
    if (run.rejected.empty() || job_then_passed(commit, run)) continue;
    for (const RejectedFile& file : run.rejected) {
      problems.push_back(
          fmt::format("{} sent {}, which could not be read: {}", job_label(run), file.file, file.reason));
    }
  }
  return problems;
}

std::vector<std::string> outstanding(const CommitResults& commit, const GateRules& rules) {
  std::set<std::string> jobs;
  std::set<std::optional<Isa>> levels;
  std::int64_t replays = 0;
  for (const Run& run : commit.runs) {
    replays += run.pending;
    if (!executed_tests(run)) continue;
    jobs.insert(run.job);
    levels.insert(run.machine.isa);
  }
  std::vector<std::string> waiting;
  for (const Delivery& delivery : rules.deliveries) {
    if (delivery.state != DeliveryState::waiting) continue;
    waiting.push_back(
        fmt::format("The results of {} run {} are not fetched yet.", delivery.provider, delivery.event.run));
  }
  if (commit.runs.empty()) waiting.emplace_back("No run has been uploaded for this commit.");
  for (const std::string& job : rules.required_jobs) {
    if (!jobs.contains(job)) waiting.push_back(fmt::format("Job {} has not reported any test.", job));
  }
  for (Isa level : rules.required_isa) {
    if (!levels.contains(level)) waiting.push_back(fmt::format("No run at {} has reported any test.", name_of(level)));
  }
  if (replays > 0) waiting.push_back(fmt::format("Replays are not finished: {} to go.", replays));
  if (std::ranges::any_of(commit.failures,
                          [&](const FailureFacts& failure) { return failure.own.rules != rules.rules_version; })) {
    waiting.emplace_back("Verdicts are being made again under new rules.");
  }
  return waiting;
}

std::string summarise(const Gate& gate) {
  if (gate.decision == Decision::pending) return gate.waiting.front();
  if (gate.decision == Decision::pass) return gate.excused.empty() ? "No test failed." : "Every failure is excused.";
  if (gate.blocking.empty()) return gate.problems.front();
  return gate.blocking.size() == 1 ? "One failure blocks this commit."
                                   : fmt::format("{} failures block this commit.", gate.blocking.size());
}

}  // namespace

Gate decide_gate(const CommitResults& commit, const GateRules& rules) {
  Gate gate{.waiting = outstanding(commit, rules), .problems = blind_spots(commit)};
  for (const Delivery& delivery : rules.deliveries) {
    if (delivery.state != DeliveryState::failed) continue;
    gate.problems.push_back(fmt::format("The results of {} run {} could not be fetched: {}", delivery.provider,
                                        delivery.event.run, delivery.error));
  }
  if (gate.waiting.empty() && std::ranges::none_of(commit.runs, executed_tests))
    gate.problems.emplace_back("No test was executed.");

  Judge judge(commit, rules);
  bool blocked = !gate.problems.empty();
  for (const FailureFacts& failure : commit.failures) {
    if (!is_failure(failure)) continue;
    if (std::string excuse = judge.excuse(failure); !excuse.empty()) {
      gate.excused.push_back({failure, std::move(excuse)});
    } else {
      gate.blocking.push_back({failure, judge.objection(failure)});
      blocked = blocked || judge.is_settled(failure);
    }
  }
  std::ranges::stable_sort(gate.blocking, {}, [](const Ruling& ruling) { return ruling.failure.number; });
  std::ranges::stable_sort(gate.blocking, std::greater(),
                           [](const Ruling& ruling) { return ruling.failure.own.severity; });

  if (blocked || (gate.waiting.empty() && !gate.blocking.empty())) {
    gate.decision = Decision::block;
  } else {
    gate.decision = gate.waiting.empty() ? Decision::pass : Decision::pending;
  }
  gate.summary = summarise(gate);
  return gate;
}

const Quarantine* find_cover(std::span<const Cover> covers, const FailureFacts& failure) {
  for (const auto& [quarantine, seen] : covers) {
    if (seen.number != failure.number || (quarantine.isa && quarantine.isa != failure.isa)) continue;
    const Judgement& was = seen.own;
    const Judgement& now = failure.own;
    const bool same_size =
        was.error.has_value() == now.error.has_value() && (!now.error || *now.error <= *was.error * kMostErrorGrowth);
    if (was.signature == now.signature && same_size && now.severity <= was.severity) return &quarantine;
  }
  return nullptr;
}

std::vector<std::string> common_jobs(std::span<const std::vector<Run>> commits) {
  std::map<std::string, std::set<std::size_t>> seen_in;
  for (std::size_t commit = 0; commit < commits.size(); ++commit) {
    for (const Run& run : commits[commit]) {
      if (!run.job.empty() && executed_tests(run)) seen_in[run.job].insert(commit);
    }
  }
  std::vector<std::string> jobs;
  for (const auto& [job, seen] : seen_in) {
    if (seen.size() == commits.size()) jobs.push_back(job);
  }
  return jobs;
}

}  // namespace opflake::analysis
