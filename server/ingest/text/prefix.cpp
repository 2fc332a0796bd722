#include "server/ingest/text/prefix.hpp"

#include <algorithm>
#include <map>

#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

constexpr std::size_t kLongestPrefix = 120;
constexpr std::size_t kFewestLines = 4;

bool skip_padded_number(std::string_view& text) {
  const std::size_t start = text.find_first_not_of(' ');
  if (start == std::string_view::npos || !is_digit(text[start])) return false;
  text.remove_prefix(std::min(text.find_first_not_of("0123456789", start), text.size()));
  return true;
}

// Most lines of a log can also start alike because one runner wrote them. But no runner writes its own words before a
// blank line, a rule or a traceback, or a time of day, or a source in parentheses.
bool shows_prefix(std::string_view shape, std::string_view rest) {
  return rest.empty() || has(shape, "9:9:9") || shape.ends_with('|') ||
         (shape.starts_with('(') && shape.ends_with(')')) ||
         starts_with_any(rest,
                         {"[ RUN ", "[=====", "======", "------", "Traceback ", "--- FAIL", "FAILED ", "running "});
}

struct SharedShape {
  std::size_t lines = 0;
  bool shown = false;
};

}  // namespace

std::string common_prefix(std::span<const std::string> lines) {
  std::map<std::string, SharedShape> candidates;
  for (std::string_view rest : lines) {
    std::string shape;
    while (!rest.empty() && shape.size() < kLongestPrefix) {
      if (skip_padded_number(rest)) {
        shape += '9';
      } else {
        shape += rest.front();
        rest.remove_prefix(1);
      }
      if (is_blank(shape.back()) || (!rest.empty() && !is_blank(rest.front()))) continue;
      SharedShape& candidate = candidates[shape];
      ++candidate.lines;
      candidate.shown |= shows_prefix(shape, trim(rest));
    }
  }
  // pytest's "E" and TAP's "#" are shorter.
  std::erase_if(candidates, [&](const auto& entry) {
    const auto& [shape, candidate] = entry;
    return !candidate.shown || trim(shape).size() < 2 || shape == "INTERNALERROR>" ||
           candidate.lines < std::max(kFewestLines, 2 * lines.size() / 3);
  });
  const auto best = std::ranges::max_element(
      candidates, {}, [](const auto& entry) { return std::pair(entry.second.lines, entry.first.size()); });
  return best == candidates.end() ? "" : best->first;
}

bool skip_shape(std::string_view& line, std::string_view shape) {
  for (const char& part : shape) {
    if (part == '9' ? !skip_padded_number(line) : !skip(line, {&part, 1})) return false;
  }
  return line.empty() || skip(line, " ") || skip(line, "\t");
}

}  // namespace opflake::ingest
