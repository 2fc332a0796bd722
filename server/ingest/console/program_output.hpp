#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "server/ingest/assertions/signs.hpp"
#include "server/ingest/console/open_run.hpp"
#include "server/ingest/machine.hpp"
#include "server/ingest/text/literals.hpp"

namespace opflake::ingest {

class ProgramOutput;

/// Follows one test runner's lines.
class HarnessReader {
 public:
  explicit HarnessReader(ProgramOutput& output) : output_(output) {}
  virtual ~HarnessReader() = default;

  /// Literals that mark its lines. One search for those of all runners decides who is offered a line.
  virtual LiteralSet::Group cues() const { return {}; }
  /// If so, it must reject a line fast.
  virtual bool sees_every_line() const { return false; }

  /// Whether the line, which is trimmed and never empty, was this runner's. `cued`: it has one of the cues.
  virtual bool read(std::string_view line, bool cued) = 0;

  /// The block of text that this runner began is over, and ProgramOutput::text() still holds it.
  virtual void block_ended() {}

  /// The program's output is over, with or without the runner's closing line.
  virtual void output_ended() {}

 protected:
  ProgramOutput& output_;
};

/// What all the outputs of one log share.
struct ConsoleLog {
  const char* start = nullptr;
  bool succeeded = false;  // the command's exit status is known, and is 0
  ReportBuilder results;
  MachineReader machine;
  Repeats repeats;
  std::string environment;  // such as one of tox's, or a build directory
  std::map<std::string, std::map<std::string, std::size_t, std::less<>>, std::less<>> numbers;
  std::string hinted_failure;
  bool has_tests = false;
  bool has_failures = false;
  bool last_failed = false;  // the latest test that ran

  /// "build 2" for the second distinct `key` of that kind. The key itself may hold a path that changes with each run.
  std::string numbered(std::string_view kind, std::string_view key);
  void enter_environment(std::string_view kind, std::string_view key) { environment = numbered(kind, key); }
  Origin origin(std::string_view program);
};

/// How a program that a wrapper such as ctest ran came to an end.
struct ProgramEnd {
  std::string program;  // empty for the job itself
  bool failed = false;
  std::string line;         // the wrapper's own words
  bool unfinished = false;  // the log ends while it runs
};

/// The output of one program after another. Its text is cut into blocks, each begun by the runner that owns it.
class ProgramOutput {
 public:
  explicit ProgramOutput(ConsoleLog& log);
  ~ProgramOutput();

  /// The line lies in the log's buffer, with its newline after it.
  void read(std::string_view line);

  /// Ends the program's output, and returns the tests that failed in it. A failure that no test accounts for gets the
  /// program's name.
  std::set<std::string> settle(const ProgramEnd& ending);

  /// The output from here to settle() is that of a program which a wrapper runs.
  void enter_program(std::string_view program);

  bool has_failures() const { return has_failures_; }
  bool has_gap() const { return !gap_.empty(); }
  /// How many results and runs the program has reported.
  std::size_t recorded() const { return recorded_; }

  // For runners.

  /// Ends the block before, and begins one with the current line.
  void begin(HarnessReader& owner);
  /// Ends the block before the current line.
  void end();
  /// Ends the block with the current line, and returns its text if that is wanted.
  std::string end_with_line(bool wanted);
  bool owned_by(const HarnessReader& reader) const { return owner_ == &reader; }
  bool in_block() const { return owner_ != nullptr; }
  /// Whether the program's output, and not just a block, is ending.
  bool settling() const { return ending_ != nullptr; }
  /// The lines of the block, or since the last block, before the current one.
  std::string text() const;
  /// The same, under a heading that marks it as what a test printed.
  std::string captured_output() const;
  std::string_view indented_line() const { return line_; }
  /// The name of a test that means little without that of its program, if a wrapper gives one.
  std::string in_program(const std::string& test) const { return wrapped_.empty() ? test : wrapped_ + "." + test; }

  void record(std::string test, RunnerResult outcome);
  void fail(Mention mention);
  /// A test began, and the output ended before its result.
  void fail_unfinished(std::string test, std::string text);
  /// A result that the runner shows without its test's name.
  void note_progress(bool failed);
  /// The runner's own count shows that every test ran.
  void note_all_ran() { log_.last_failed = false; }
  /// The run is not complete, for the reason that the text gives.
  void note_gap(std::string_view text);
  /// The current line says that tests failed. It is a failure of the job unless some test is seen to fail.
  void hint_failure();
  /// The runner says that its failures were all expected.
  void expect_failures();
  /// A failure kept other tests from running.
  void note_cut_short();
  /// What the runner exits with for the failures that it has reported.
  void note_failure_status(std::int64_t status);
  /// `tests` is how many it announces, if it does.
  void start_run(std::int64_t tests = 0);
  /// What tells this run's program from others that may have tests of the same names.
  void identify(std::string_view kind, std::string_view key);
  /// `subject` is what else identifies the run, such as its first file.
  void end_run(const Counts& totals, std::string_view subject = {}, std::int64_t retries = 0);

 private:
  struct Span {
    std::uint32_t start;
    std::uint32_t end;
  };

  bool offer(std::string_view line, std::uint64_t cued);
  bool read_command(std::string_view line);
  bool read_environment(std::string_view line);
  const Origin& origin();
  RunTally commit(const Totals* totals);
  void fail_outside_tests(const ProgramEnd& ending, std::string text);

  ConsoleLog& log_;
  std::vector<std::unique_ptr<HarnessReader>> readers_;
  HarnessReader* owner_ = nullptr;
  std::vector<Span> spans_;
  std::string_view line_;
  LiteralSet* cues_ = nullptr;
  std::uint64_t seeing_all_ = 0;  // a bit for each runner that sees every line
  OpenRun run_;
  std::string command_;  // tells a repeat of a run from another run with the same totals
  std::string wrapped_;  // the program, where a wrapper names it
  std::string invoked_;  // or else what its command and its banner make of it
  std::string identity_;
  std::optional<Origin> origin_;
  std::string gap_;
  std::int64_t announced_ = 0;
  std::set<std::string> failed_;
  const ProgramEnd* ending_ = nullptr;
  std::string unnamed_failure_;  // the text of a run that counted failures and named none
  StopKinds told_;               // that some failed test already tells of
  std::size_t recorded_ = 0;
  bool has_failures_ = false;
  bool running_ = false;
  bool shows_progress_ = false;
  bool line_taken_ = false;
  bool death_explained_ = false;
};

using ReaderFactory = std::unique_ptr<HarnessReader>(ProgramOutput&);
ReaderFactory gtest_reader, pytest_reader, unittest_reader, teamcity_reader, benchdnn_reader, ggml_reader, boost_reader,
    catch2_reader, scalatest_reader, tap_reader, go_reader, netlib_reader;

struct HarnessForms;
std::unique_ptr<HarnessReader> tabled_reader(ProgramOutput& output, const HarnessForms& harness);

}  // namespace opflake::ingest
