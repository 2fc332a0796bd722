#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "server/ingest/file_report.hpp"

namespace opflake::ingest {

enum class RunnerResult { passed, failed, skipped };

/// Shared, because a whole run's results have the same one. Null means unknown.
using MachineRef = std::shared_ptr<const Machine>;

/// From ReportBuilder::program(). Zero is the file's only program.
using ProgramIndex = std::uint32_t;

/// Where a result comes from.
struct Origin {
  MachineRef machine;
  ProgramIndex program = 0;
};

/// Gathers results into a report. One program's results of one name are attempts of a test, and the last is its outcome
/// there. A test has failed if it has in any program.
class ReportBuilder {
 public:
  static constexpr std::size_t kMostTests = 2'000'000;
  static constexpr std::size_t kMostFailures = 100'000;
  static constexpr std::size_t kMostAttempts = 100;

  ReportBuilder();
  ~ReportBuilder();

  /// The name must be the same from run to run.
  ProgramIndex program(std::string name);
  std::string program_name(ProgramIndex program) const;

  /// `text` is already clean. A failure named kJob is a gap. Throws LimitError.
  void add(std::string_view test, RunnerResult outcome, std::string text = {}, const Origin& origin = {});

  /// The same for a failure of which more is known than its text.
  void fail(std::string_view test, Attempt attempt, const Origin& origin);
  /// A pass that leaves the test's outcome as it is, since it came earlier.
  void add_other_pass(std::string_view test, const Origin& origin);

  /// See Failure::wrapper. A test that failed in two has none, since a pass of one is not enough.
  void set_wrapper(const std::string& test, const std::string& wrapper);

  /// The program counts as one test, and only its failures are named. Its output is shown only when it fails, so its
  /// passes would be missed in the next green run.
  void count_as_one(ProgramIndex program);
  void add_opcase(std::string test, std::string opcase);

  /// Tests that are counted but not named.
  void count(const Counts& unnamed);

  void add_gaps(const Gaps& gaps);
  /// The worst one holds.
  void note_ending(Ending ending);

  /// The results of another file, or of a program's output. `name` leads the names of its programs.
  void merge(Report other, std::string name = {});

  bool knows(std::string_view test) const;
  bool empty() const;
  bool failing(std::string_view test, ProgramIndex program) const;
  /// How many tests have a name, and how many of those have failed.
  Counts named() const;
  /// The sum of what count() was given.
  Counts unnamed() const;

  /// `machine` fills in what an attempt does not know. It is the last call.
  FileReport take(const Machine& machine = {});
  /// The same, with the gaps as a failure of the job.
  Report finish(const Machine& machine = {}) { return close_report(take(machine), {}, {}); }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opflake::ingest
