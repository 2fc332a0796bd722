#include "server/ingest/text/scan.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

namespace opflake::ingest {
namespace {

constexpr std::size_t kMostSlots = 8;
constexpr int kMostRetries = 24;  // keeps a match linear in the line's length
constexpr std::int64_t kLargestCount = 1'000'000'000'000;

std::optional<double> take_wrapped_number(std::string_view& text, int depth = 0);

// pytest shows an operand as "(2 * 0.03125)".
std::optional<double> take_expression(std::string_view& text, int depth) {
  constexpr int kDeepest = 4;
  std::string_view rest = text.substr(1);
  const auto left = depth < kDeepest ? take_wrapped_number(rest, depth + 1) : std::nullopt;
  if (!left || !starts_with_any(rest, {" * ", " / ", " + ", " - "})) return std::nullopt;
  const char sign = rest[1];
  rest.remove_prefix(3);
  const auto right = take_wrapped_number(rest, depth + 1);
  if (!right || !skip(rest, ")")) return std::nullopt;
  text = rest;
  if (sign == '*' || sign == '/') return sign == '*' ? *left * *right : *left / *right;
  return sign == '+' ? *left + *right : *left - *right;
}

std::optional<double> take_wrapped_number(std::string_view& text, int depth) {
  if (const auto bare = take_number(text)) return bare;
  if (text.starts_with('(')) return take_expression(text, depth);
  std::string_view rest = text.substr(leading_name(text).size());
  if (rest.size() == text.size() || !skip(rest, "(")) return std::nullopt;
  const bool quoted = text.starts_with("Decimal") && skip(rest, "'");
  while (skip(rest, "[")) continue;
  const auto number = take_number(rest);
  while (skip(rest, quoted ? "'" : "]")) continue;
  const std::size_t close = rest.find(')');
  const bool alone = close == 0 || (rest.starts_with(", ") && has(before(rest.substr(2), ","), "="));
  if (!number || close == std::string_view::npos || !alone) return std::nullopt;
  text = rest.substr(close + 1);
  return number;
}

// The literal that a pattern starts with, up to its next blank or slot.
std::string_view leading_literal(std::string_view pattern) {
  std::size_t end = 1;
  while (end < pattern.size() && pattern[end] != ' ' && pattern[end] != '$' && pattern.substr(end, 2) != "{}") ++end;
  return pattern.substr(0, end);
}

class Matcher {
 public:
  explicit Matcher(std::span<const ScanSlot> slots) : slots_(slots) {}

  bool match(std::string_view text, std::string_view pattern, std::size_t slot) {
    while (!pattern.empty()) {
      if (skip(pattern, "{}")) {
        if (slots_[slot].index() <= 1) return match_text(text, pattern, slot);
        if (!match_number(text, slot++)) return false;
      } else if (skip(pattern, " ")) {
        text = trim_front(text);
      } else if (pattern == "$") {
        return trim_front(text).empty();
      } else if (skip(text, pattern.substr(0, 1))) {
        pattern.remove_prefix(1);
      } else {
        return false;
      }
    }
    return true;
  }

  /// Where in the text the pattern first matches.
  std::size_t search(std::string_view text, std::string_view pattern, std::size_t slot) {
    const std::string_view literal = leading_literal(pattern);
    for (std::size_t at = text.find(literal); at != std::string_view::npos; at = text.find(literal, at + 1)) {
      if (++retries_ > kMostRetries) break;
      if (match(text.substr(at), pattern, slot)) return at;
    }
    return std::string_view::npos;
  }

  void fill_slots() const {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      std::visit(
          [&]<class Target>(Target target) {
            if constexpr (std::is_same_v<Target, std::string_view*>) {
              *target = trim(texts_[i]);
            } else if constexpr (!std::is_null_pointer_v<Target>) {
              *target = numbers_[i];
            }
          },
          slots_[i]);
    }
  }

 private:
  bool match_text(std::string_view text, std::string_view rest, std::size_t slot) {
    const std::size_t end = rest.empty() || rest == "$" ? text.size() : search(text, rest, slot + 1);
    texts_[slot] = text.substr(0, end);
    return end != std::string_view::npos;
  }

  bool match_number(std::string_view& text, std::size_t slot) {
    if (std::holds_alternative<double*>(slots_[slot]) || std::holds_alternative<std::optional<double>*>(slots_[slot])) {
      const auto number = take_wrapped_number(text);
      numbers_[slot] = number.value_or(0);
      return number.has_value();
    }
    std::int64_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc() || count < 0 || count > kLargestCount) return false;
    text.remove_prefix(end - text.data());
    numbers_[slot] = static_cast<double>(count);
    return true;
  }

  std::span<const ScanSlot> slots_;
  std::array<std::string_view, kMostSlots> texts_;
  std::array<double, kMostSlots> numbers_;
  int retries_ = 0;
};

}  // namespace

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return has(text, part); });
}

std::optional<double> take_number(std::string_view& text) {
  std::string_view rest = text;
  skip(rest, "+");
  double number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc::result_out_of_range) number = std::strtod(std::string(rest.begin(), end).c_str(), nullptr);
  rest.remove_prefix(end - rest.data());
  const bool real = has(text.substr(0, text.size() - rest.size()), ".");
  if (int exponent = 0; real && starts_with_any(rest, {"D-", "D+"})) {  // Fortran's
    rest.remove_prefix(rest[1] == '+' ? 2 : 1);
    rest.remove_prefix(std::from_chars(rest.begin(), rest.end(), exponent).ptr - rest.data());
    number *= std::pow(10, exponent);
  }
  if (!rest.empty() && has(real ? "fFULd" : "fFUL", rest.substr(0, 1))) rest.remove_prefix(1);
  if (!rest.empty() && (is_letter(rest.front()) || rest.front() == '_')) return std::nullopt;
  text = rest;
  return number;
}

std::vector<std::int64_t> read_integers(std::string_view text) {
  constexpr std::size_t kMostAxes = 16;
  std::vector<std::int64_t> integers;
  for (const char *at = text.data(), *end = at + text.size(); at < end && integers.size() < kMostAxes;) {
    std::int64_t integer = kLargestCount;  // what a number out of range leaves it at
    if (!is_digit(*at)) {
      ++at;
      continue;
    }
    at = std::from_chars(at, end, integer).ptr;
    integers.push_back(std::min(integer, kLargestCount));
  }
  return integers;
}

bool scan_slots(std::string_view line, std::string_view pattern, std::span<const ScanSlot> slots) {
  const bool anchored = skip(pattern, "^");
  if (anchored && pattern.front() != '{' && !line.starts_with(pattern.front())) return false;
  Matcher matcher(slots);
  if (anchored ? !matcher.match(line, pattern, 0) : matcher.search(line, pattern, 0) == std::string_view::npos) {
    return false;
  }
  matcher.fill_slots();
  return true;
}

}  // namespace opflake::ingest
