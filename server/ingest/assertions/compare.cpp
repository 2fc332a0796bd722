// What many formats have in common: two printed values, and how they had to relate.

#include <algorithm>

#include "server/ingest/assertions/formats.hpp"
#include "server/ingest/assertions/vocabulary.hpp"

namespace opflake::ingest {
namespace {

// An integer, a real, or GoogleTest's "'\xFF' (255)".
std::optional<double> printed_number(std::string_view text, bool& whole) {
  text = trim(text);
  if (text.starts_with('\'') && has(text, "' (")) text = before(before(after(text, "' ("), ")"), ",");
  text = before(text, " (0x");
  double number = 0;
  if (text.empty() || !scan(text, "^{}$", &number)) return std::nullopt;
  whole = whole && std::isfinite(number) && number == std::floor(number) && !has(text, ".");
  return number;
}

// Two lists, or two numbers that print the same, so that the error lies below the last digit.
std::optional<Comparison> compare_lists(Framework framework, std::string_view expected, std::string_view actual) {
  Comparison found{.framework = framework, .expected = read_tensor(expected), .actual = read_tensor(actual)};
  found.integers = found.expected.values != found.actual.values;
  // Others, such as "tensor(0.5000)", show all the digits that they have.
  const bool drops_zeros = framework == Framework::gtest || framework == Framework::catch2 ||
                           framework == Framework::boost || expected.starts_with('[');
  for (PrintedTensor* side : {&found.expected, &found.actual}) {
    if (side->values.empty()) return std::nullopt;
    const double greatest = std::abs(std::ranges::max(side->values, {}, [](double value) { return std::abs(value); }));
    // C++ prints small whole floats as it prints integers, and an error of 1 in those is large in either case.
    found.integers &= side->resolution == 0 && (expected.starts_with('[') || greatest > 1000);
    if (!drops_zeros) continue;
    // Catch2 prints at least five decimals, and a C++ stream six digits, less their trailing zeros.
    const double least = framework == Framework::catch2 ? 5e-6 : 5e-6 * std::pow(10, std::floor(std::log10(greatest)));
    side->resolution = side->resolution > 0 ? std::min(side->resolution, least) : least;
  }
  return found;
}

// Positive, with two digits at most, as a bound that someone typed is.
bool is_literal(double number) {
  const double digits = number / std::pow(10, std::floor(std::log10(number)) - 1);
  return std::abs(digits - std::round(digits)) < 1e-5;
}

}  // namespace

Comparison compare_pair(Framework framework, double expected, double actual, std::optional<double> bound) {
  // The check failed, so a NaN on both sides did not count as equal.
  const double error = std::isnan(expected) ? expected : distance(expected, actual);
  return {.framework = framework, .error = error, .bound = bound, .pairs = {{expected, actual}}};
}

std::optional<Comparison> compare_printed(Framework framework, std::string_view expected, std::string_view actual) {
  bool whole = true;
  const auto left = printed_number(expected, whole);
  const auto right = printed_number(actual, whole);
  if (left && right && *left != *right) {
    Comparison found = compare_pair(framework, *left, *right);
    found.integers = whole;
    return found;
  }
  // Python cuts the middle out of a long list, even from within a number.
  const auto is_list = [](std::string_view text) {
    return text.starts_with('{') || (text.starts_with('[') && !has_any(text, {"...", " chars]"}));
  };
  const bool plain = (left && right) || (is_list(expected) && is_list(actual));
  std::optional<Comparison> found = plain ? compare_lists(framework, expected, actual) : std::nullopt;
  if (!found) found = compare_aligned(expected, actual);
  if (found) found->framework = framework;
  return found;
}

std::optional<Comparison> compare_aligned(std::string_view expected, std::string_view actual) {
  // Text is no number, whatever it holds, and what is left out may differ more.
  if (starts_with_any(expected, {"'", "\"", "b'"}) || has_any(expected, {"...", "…", " chars]"})) return std::nullopt;
  Comparison found{.dtype = dtype_in(expected.substr(0, expected.find_first_of("({")))};
  for (bool in_word = false; !expected.empty() && !actual.empty();) {
    const auto [left_text, right_text] = std::pair(expected, actual);
    const auto left = in_word ? std::nullopt : take_number(expected);
    const auto right = left ? take_number(actual) : std::nullopt;
    if (!left) {
      if (expected.front() != actual.front()) return std::nullopt;
      in_word = is_word(expected.front()) || expected.front() == '.';
      expected.remove_prefix(1);
      actual.remove_prefix(1);
      continue;
    }
    if (!right) return std::nullopt;
    in_word = true;
    if (distance(*left, *right) == 0) continue;
    const bool real = is_real(left_text.substr(0, left_text.size() - expected.size())) ||
                      is_real(right_text.substr(0, right_text.size() - actual.size()));
    if (!real) return std::nullopt;
    found.pairs.push_back({*left, *right});
    if (!found.error || distance(*left, *right) > *found.error) found.error = distance(*left, *right);
  }
  return found.error && expected.empty() && actual.empty() ? std::optional(found) : std::nullopt;
}

std::optional<Comparison> compare_order(Framework framework, double left, std::string_view relation, double right) {
  if (relation != "<" && relation != "<=" && relation != ">" && relation != ">=") return std::nullopt;
  // "bound > error" is written too. Then the left side is the literal, and it is tiny.
  const bool reversed =
      relation.front() == '>' && left < 0.02 && is_literal(left) && !is_literal(right) && !(right < left);
  const Metric metric = relation.front() == '<' || reversed ? Metric::figure : Metric::floor;
  return Comparison{
      .framework = framework, .metric = metric, .error = reversed ? right : left, .bound = reversed ? left : right};
}

}  // namespace opflake::ingest
