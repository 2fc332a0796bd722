#pragma once

#include <string_view>

namespace opflake::ingest {

/// A position in an attempt's text.
struct Lines {
  std::string_view line;  // trimmed, without pytest's margin
  std::string_view raw;
  std::string_view rest;
  bool in_margin = false;  // pytest marked it with "E"

  bool next();

  /// Offers the following lines to `read`, and moves past the last that it takes. It stops after `patience` lines in a
  /// row that are not taken, or where another complaint begins. Blank lines don't count. `read` may move its copy on.
  template <class Read>
  void read_on(int patience, Read read) {
    int left = patience;
    for (Lines ahead = *this; left > 0 && ahead.next() && !ahead.starts_complaint();) {
      if (ahead.line.empty()) continue;
      if (read(ahead)) {
        *this = ahead;
        left = patience;
      } else {
        --left;
      }
    }
  }

  /// Whether the line begins an exception or a failed check.
  bool starts_complaint() const { return !exception_type().empty() || starts_check() || starts_abort(); }
  bool starts_check() const;
  /// An error that has no exception's form, such as Go's panic.
  bool starts_abort() const;
  /// Whether the line gives only the complaint's place, and the next its words.
  bool is_heading() const;

  /// "AssertionError" in "AssertionError: message", and any other exception's type; or nothing.
  std::string_view exception_type() const;
};

}  // namespace opflake::ingest
