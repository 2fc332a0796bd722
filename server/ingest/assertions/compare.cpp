// What many formats have in common: two printed values, and how they had to relate.

#include <algorithm>

#include "server/ingest/assertions/formats.hpp"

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
  if (!(left && right) && !(is_list(expected) && is_list(actual))) return std::nullopt;
  return compare_lists(framework, expected, actual);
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
