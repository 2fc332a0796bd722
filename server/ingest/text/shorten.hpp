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
/// Ends the text of a test whose result the log never gives.
constexpr std::string_view kUnfinished = "[opflake found no result for this test]";

/// At most about kLongestAttempt bytes: the start, the end, and the failures between them.
std::string shorten(std::string_view text);

/// The start of a text, marked with dots if there is more.
std::string clipped(std::string_view text, std::size_t size = 300);

}  // namespace opflake::ingest
