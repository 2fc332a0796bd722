#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "server/ingest/console/program_output.hpp"

namespace opflake::ingest {

/// The test programs that a wrapper such as ctest runs. A program is a finding only if no test inside it is.
class Programs {
 public:
  explicit Programs(ConsoleLog& log) : log_(log), main_(log) {}

  /// The job's own output, and that of a program where no prefix sets it apart.
  ProgramOutput& main() { return main_; }

  /// What came before a program is the job's own, such as its build.
  void settle_earlier_output() { main_.settle({.program = std::string(kJob)}); }

  /// The failed program's output follows its result. `only_on_failure`: a pass would have shown none.
  void expect_output(ProgramEnd end, bool only_on_failure = true);
  void settle_expected_output();
  /// The main output holds the output of a program whose result is still to come.
  void settle_before_result(const std::string& program);
  void settle(ProgramOutput& output, const ProgramEnd& end, bool with_output = false);
  void skip(const std::string& program);

  bool has_failed(std::string_view program) const { return failures_.contains(program); }
  const std::set<std::string>& failures_in(const std::string& program) { return failures_[program]; }

 private:
  ConsoleLog& log_;
  ProgramOutput main_;
  std::optional<ProgramEnd> expected_;
  std::optional<Counts> unnamed_before_;  // the expected output, if a pass would have shown none
  std::map<std::string, std::set<std::string>, std::less<>> failures_;
  std::map<std::string, Origin> silent_passes_;
};

/// Follows ctest's own lines.
class CtestReader {
 public:
  CtestReader(ConsoleLog& log, Programs& programs) : log_(log), programs_(programs) {}

  /// The output for a line with the prefix of `ctest -V`, or null if that program is not running.
  ProgramOutput* output_of(int number);
  bool read(std::string_view line);
  /// Returns whether what is left of the main output is dealt with.
  bool finish();

 private:
  struct Running {
    std::string name;
    std::unique_ptr<ProgramOutput> output;
  };

  ProgramOutput& output_of(Running& running);
  void read_result(std::int64_t number, std::string name, std::string_view result);

  ConsoleLog& log_;
  Programs& programs_;
  std::map<std::int64_t, Running> running_;
  std::int64_t still_to_run_ = 0;
  bool open_ = false;  // it has begun, and given no summary
  bool failed_ = false;
  bool prefixed_ = false;
  bool listing_ = false;
};

/// Follows Bazel's own lines.
class BazelReader {
 public:
  BazelReader(ConsoleLog& log, Programs& programs) : log_(log), programs_(programs) {}

  bool read(std::string_view line);
  void end_output();

 private:
  void read_result(const std::string& target, std::string_view result);

  ConsoleLog& log_;
  Programs& programs_;
  std::string announced_;  // the latest "FAIL: //target"
  std::string undecided_;  // the target whose output is being shown, if only the closing list will give its result
  std::map<std::string, std::string> undecided_outputs_;
  bool in_output_ = false;
  bool shows_passes_ = false;  // with --test_output=all
  bool whole_runs_ = false;    // each target is repeated, with --runs_per_test
};

}  // namespace opflake::ingest
