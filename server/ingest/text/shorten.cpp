#include "server/ingest/text/shorten.hpp"

#include <algorithm>

#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/literals.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

bool may_report_failure(std::string_view line) {
  thread_local LiteralSet words({{"Fail", "Fatal", "FAIL", "rror", "ERR", "ismatch", "xpect", "NaN", "diff", "Assert",
                                  "assert", "fault", "Illegal", "NMSE", "want", "panic", "test(", "ratio"}});
  return words.find(line) != 0 || line.starts_with("E ");
}

std::string shorten_output(std::string_view text) {
  if (text.size() <= kLongestAttempt) return std::string(text);
  constexpr std::size_t kEdge = kLongestAttempt / 4;
  constexpr std::size_t kLongestLine = 4096;
  constexpr int kLinesOfContext = 8;
  // Whole lines only: a number cut in two would be misread.
  const std::size_t head = text.rfind('\n', kEdge) + 1;
  const std::size_t tail = std::min(text.find('\n', text.size() - kEdge), text.size());
  std::string kept(text.substr(0, head));
  bool lost = false;
  int context = 0;
  for (std::string_view middle = text.substr(head, tail - head); !middle.empty() && !lost;) {
    const std::string_view line = take_until(middle, '\n');
    const bool notable = may_report_failure(line.substr(0, kLongestLine));
    context = notable ? kLinesOfContext : context - 1;
    if (context <= 0 && line.size() <= kLongestLine) continue;
    lost = line.size() > kLongestLine || kept.size() > kLongestAttempt - kEdge;
    const std::size_t whole_words = line.size() > kLongestLine ? line.rfind(' ', kLongestLine) + 1 : line.size();
    if (context > 0) kept.append(line.substr(0, whole_words)) += '\n';
  }
  return kept.append(lost ? kFailuresDropped : kOutputDropped).append(text.substr(tail));
}

}  // namespace

std::string_view last_lines(std::string_view text, int count) {
  std::size_t at = text.size();
  while (count-- > 0 && at != 0 && at != std::string_view::npos) at = text.rfind('\n', at - 1);
  return at == std::string_view::npos ? text : text.substr(at);
}

std::string shorten(std::string_view text) {
  if (text.size() <= kLongestAttempt || !has(text, kRecordMark)) return shorten_output(text);
  std::string output;
  std::string records;
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    const bool record = has(line.substr(0, 64), kRecordMark) && records.size() + line.size() < kMostRecordBytes;
    (record ? records : output).append(line) += '\n';
  }
  return shorten_output(output).append("\n").append(records);
}

std::string without_figures(std::string_view check) {
  std::string words;
  words.reserve(check.size());
  while (!check.empty()) {
    const std::string_view word =
        check.substr(0, std::max<std::size_t>(std::ranges::find_if_not(check, is_word) - check.begin(), 1));
    check.remove_prefix(word.size());
    const bool subscript =
        words.size() > 1 && words.back() == '[' && is_word(words[words.size() - 2]) && check.starts_with(']');
    const bool figure = (is_digit(word.front()) && !subscript) || word == "nan" || word == "inf" || word == "e";
    if (!figure && !starts_with_any(word, {" ", ",", ".", "+", "-"})) words += word;
  }
  return words;
}

std::string clipped(std::string_view text, std::size_t size) {
  return text.size() <= size ? std::string(text) : valid_utf8(std::string(text.substr(0, size))) + "...";
}

}  // namespace opflake::ingest
