#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

namespace opflake::ingest {

// These run on every line of a log, where their counterparts that consult a locale are too slow.
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool is_word(char c) { return is_digit(c) || is_letter(c) || c == '_'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

constexpr std::string_view trim_front(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return trim_front(text);
}

/// Fastest when `part` starts with a rare character.
constexpr bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts);

/// Removes the prefix, which is not empty, if it is there.
constexpr bool skip(std::string_view& text, std::string_view prefix) {
  if (text.empty() || text.front() != prefix.front() || (prefix.size() > 1 && !text.starts_with(prefix))) return false;
  text.remove_prefix(prefix.size());
  return true;
}

constexpr bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  for (std::string_view prefix : prefixes) {
    if (skip(text, prefix)) return true;
  }
  return false;
}

/// Up to the first `mark`, or all of the text.
inline std::string_view before(std::string_view text, std::string_view mark) { return text.substr(0, text.find(mark)); }

/// After the first `mark`, or nothing.
inline std::string_view after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + mark.size());
}

/// The dotted name that the text starts with, such as "np.float32".
constexpr std::string_view leading_name(std::string_view text) {
  std::size_t end = 0;
  while (end < text.size() && (is_word(text[end]) || text[end] == '.')) ++end;
  return text.substr(0, end);
}

/// The last component of a test's name, with its parameters.
inline std::string_view leaf_of(std::string_view test) {
  return test.substr(before(before(before(test, "["), "("), " ").rfind('.') + 1);
}

/// Whether the line is a long row of one character.
constexpr bool is_rule(std::string_view line, char rule) {
  return line.size() >= 40 && line.find_first_not_of(rule) == std::string_view::npos;
}

/// Removes and returns the text up to the next `separator`.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

/// Removes a number from the front, as any tool prints it: `1.`, `5.e-324`, `1.0f`, `2.2D-16`, `-nan`, `Infinity`.
std::optional<double> take_number(std::string_view& text);

/// The whole numbers in "(3, 7)" or "2x16x7".
std::vector<std::int64_t> read_integers(std::string_view text);

using ScanSlot = std::variant<std::nullptr_t, std::string_view*, double*, std::optional<double>*, std::int64_t*,
                              std::optional<std::int64_t>*>;
bool scan_slots(std::string_view line, std::string_view pattern, std::span<const ScanSlot> slots);

/// Looks for `pattern` in the line, in linear time, and fills the slots only if all of it matches.
///   {}     the next slot: a number (`0.5`, `tensor(0.5)` or `(2 * 0.25)`), or else the shortest text that fits
///   space  any run of blanks, or none
///   ^ $    the start and the end of the line
template <class... Slots>
bool scan(std::string_view line, std::string_view pattern, Slots... slots) {
  return scan_slots(line, pattern, std::array<ScanSlot, sizeof...(Slots)>{ScanSlot(slots)...});
}

}  // namespace opflake::ingest
