#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/ingest/report_builder.hpp"

namespace opflake::ingest {

/// Runners tell of one failure up to three times: as it happens, in detail, and in a closing list.
enum class MentionKind { progress, detail, summary };

struct Mention {
  std::string test;  // may lack its leading components
  MentionKind kind = MentionKind::progress;
  std::string text;
  bool retried = false;     // another attempt followed
  bool unfinished = false;  // the output ended before its result
  std::string module;       // leads the name if no mention gives a longer one
};

/// What a runner's closing line counts.
struct Totals {
  Counts counts;
  std::string command;  // that started the run, if the log echoes it
  std::string subject;  // such as its first file
  std::int64_t retries = 0;
};

/// Recognises a repeat of an earlier run, where a test that fails in one and goes unnamed in the other passed there.
class Repeats {
 public:
  /// Counts the run's unnamed tests, once for all its repeats.
  void add(const Totals& totals, Counts unnamed, const std::set<std::string>& failed, const Origin& origin,
           ReportBuilder& results);
  /// Off inside a program that counts as one test.
  void set_counting(bool counting) { counting_ = counting; }

 private:
  struct Series {
    Totals totals;
    std::optional<Counts> counted;
    std::set<std::string> failed;
    std::vector<Origin> silent_runs;  // those that left passes unnamed
    MachineRef last_machine;
  };
  Series& series_of(const Totals& totals, const MachineRef& machine);

  std::deque<Series> series_;
  bool counting_ = true;
};

/// What a run gave.
struct RunTally {
  std::set<std::string> failed;
  std::int64_t unnamed_failures = 0;  // that its totals count, and no line names
  std::int64_t unnamed_retries = 0;
};

/// One run of a test program. Its failures are held until the mentions of each have been matched up.
class OpenRun {
 public:
  OpenRun(ReportBuilder& results, Repeats& repeats) : results_(results), repeats_(repeats) {}

  void add(std::string test, RunnerResult outcome, const Origin& origin);
  void fail(Mention mention, const Origin& origin);

  /// Makes the failures so far skipped tests.
  void expect_failures() {
    for (HeldResult& entry : entries_)
      entry.outcome = entry.outcome == RunnerResult::failed ? RunnerResult::skipped : entry.outcome;
  }

  /// Moves everything to `results`. `totals` is null for a run that was cut off.
  RunTally commit(const Totals* totals, const Origin& origin);

  std::size_t size() const { return entries_.size(); }

 private:
  struct HeldResult {
    Mention mention;
    RunnerResult outcome = RunnerResult::failed;
    Origin origin;
    unsigned kinds = 0;
  };

  HeldResult* earlier_mention(const Mention& mention);
  void complete_name(HeldResult& entry);

  ReportBuilder& results_;
  Repeats& repeats_;
  Counts named_;
  std::deque<HeldResult> entries_;
  std::map<std::string, std::vector<HeldResult*>, std::less<>> failures_by_leaf_;
};

}  // namespace opflake::ingest
