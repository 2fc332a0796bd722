#pragma once

#include <re2/re2.h>

#include <span>
#include <string_view>
#include <utility>

namespace opflake::ingest {

/// What a line of a harness's output does.
enum class LineRole {
  names_program,
  starts_run,
  starts_test,
  passed,
  skipped,
  failed_after_text,  // what the test printed stands above the line
  failed_before_text,
  retried,           // as failed_before_text, and another attempt follows
  detail,            // heads the text of a failure that may have been named already
  expected_failure,  // the failure above does not count
  ends_text,
  ends_run,
  counts_checks,  // as ends_run, but its figures are of assertions, and it may come several times
  hints_failure,  // says that tests failed, and not which
};

struct LineForm {
  LineRole role;
  std::string_view cue;  // a literal that every such line has
  /// Matches from the start of the trimmed line. Plain groups, joined with dots, name the test; without any, it is the
  /// one that is running. Groups named total, passed, skipped, failed and errors are counts.
  LazyRE2 pattern;
};

/// A harness whose lines can be told one by one. The first form that matches a line decides.
struct HarnessForms {
  std::span<const LineForm> forms;
  std::string_view failure_mark = {};  // if there is one, a test's text is a failure only where it has this
  /// What stands before and after the name in its plainest pass, which is most of a log and too many lines for RE2.
  std::pair<std::string_view, std::string_view> plain_pass = {};
  bool local_names = false;  // they mean little without the program's name
};

std::span<const HarnessForms> tabled_harnesses();

}  // namespace opflake::ingest
