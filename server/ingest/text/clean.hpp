#pragma once

#include <string>
#include <string_view>

namespace opflake::ingest {

bool is_ascii(std::string_view text);

/// Drops a byte order mark, converting from UTF-16 if that is what it marks.
std::string without_byte_order_mark(std::string bytes);

/// Drops the bytes that are not UTF-8.
std::string valid_utf8(std::string text);

/// Writes them as `\xE9` instead, so that different names stay different.
std::string escaped_utf8(std::string name);

/// Splits a log into lines and removes colour and CI prefixes. It works in place, so that the cleaned lines, each with
/// its newline, follow one another in the buffer.
class CleanLines {
 public:
  /// `prefix` is a further one, from prefix_of_log().
  explicit CleanLines(std::string& log, std::string prefix = {});

  bool next();
  std::string_view line() const { return line_; }
  int ctest_number() const { return ctest_number_; }  // from a prefix such as "380: ", or 0

 private:
  std::string_view strip_prefixes(std::string_view line);

  char* read_;
  char* write_;
  char* end_;
  // The next of each byte at or after read_: each is searched for once, however the others split the text.
  char* newline_ = nullptr;
  char* carriage_return_ = nullptr;
  char* escape_ = nullptr;
  char* hard_space_ = nullptr;
  std::string_view line_;
  std::string prefix_;
  std::size_t ctest_indent_ = 0;
  int ctest_number_ = 0;
  bool quoted_ = false;
};

/// The shape of a prefix that most of the first lines have, beyond those that are known; or nothing.
std::string prefix_of_log(std::string_view log);

/// The text with every line cleaned.
std::string clean_text(std::string text);

/// A line without pytest's "E   " margin.
std::string_view without_error_margin(std::string_view line);

}  // namespace opflake::ingest
