#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace opflake::ingest {

std::string_view last_lines(std::string_view text, int count);

constexpr std::size_t kLongestAttempt = 256 << 10;
/// Lines that stand where text was dropped. After the second, no verdict is "rounding".
constexpr std::string_view kOutputDropped = "[opflake dropped other output here]";
constexpr std::string_view kFailuresDropped = "[opflake dropped failures here]";
/// Stands between a test's failure and what it printed.
constexpr std::string_view kCapturedOutput = "----- Captured output -----\n";
/// Leads a line of measurements that the pytest plugin adds to a failure. It is no evidence itself.
constexpr std::string_view kRecordMark = "opflake-record: ";
constexpr std::size_t kMostRecordBytes = 4 << 20;

/// Whole records, and at most about kLongestAttempt bytes of the rest: the start, the end, and the failures between
/// them.
std::string shorten(std::string_view text);

/// What stays of a check from run to run: its words and operators, and of its numbers only a subscript.
std::string without_figures(std::string_view check);

/// The start of a text, marked with dots if there is more.
std::string clipped(std::string_view text, std::size_t size = 300);

}  // namespace opflake::ingest
