#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "server/ingest/console/stream.hpp"

namespace opflake::ingest {

/// The test programs that a wrapper such as ctest runs. A program is a finding only if no test inside it is.
class Programs {
 public:
  explicit Programs(Log& log) : log_(log), main_(log) {}

  /// The job's own output, and that of a program where no prefix sets it apart.
  Stream& main() { return main_; }

  /// What came before a program is the job's own, such as its build.
  void settle_earlier_output() { main_.settle({.program = std::string(kJob)}); }

  /// The program's output follows its result. `provisional`: a closing list may yet say that it failed.
  void expect_output(ProgramEnd end, bool provisional = false);
  void settle_expected_output();

  void settle(Stream& stream, const ProgramEnd& end, bool with_output = false);
  void skip(const std::string& program);

  bool has_failed(std::string_view program) const { return failures_.contains(program); }
  const std::set<std::string>& failures_in(const std::string& program) { return failures_[program]; }
  const std::string& provisional_output(const std::string& program) { return provisional_output_[program]; }

 private:
  Log& log_;
  Stream main_;
  std::optional<ProgramEnd> expected_;
  bool provisional_ = false;
  std::map<std::string, std::set<std::string>, std::less<>> failures_;
  std::map<std::string, Origin> silent_passes_;
  std::map<std::string, std::string> provisional_output_;
};

/// Follows ctest's own lines.
class CtestReader {
 public:
  CtestReader(Log& log, Programs& programs) : log_(log), programs_(programs) {}

  /// The stream for a line with the prefix of `ctest -V`, or null if that program is not running.
  Stream* stream_of(int number);
  bool read(std::string_view line);
  /// Returns whether what is left of the main stream is dealt with.
  bool finish();

 private:
  struct Running {
    std::string name;
    std::unique_ptr<Stream> output;
  };

  Stream& output_of(Running& running);
  void read_result(std::int64_t number, std::string name, std::string_view result);

  Log& log_;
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
  BazelReader(Log& log, Programs& programs) : log_(log), programs_(programs) {}

  bool read(std::string_view line);

 private:
  void read_result(const std::string& target, std::string_view result);

  Log& log_;
  Programs& programs_;
  std::string announced_;  // the latest "FAIL: //target"
  bool in_output_ = false;
  bool whole_runs_ = false;  // each target is repeated, with --runs_per_test
};

}  // namespace opflake::ingest
