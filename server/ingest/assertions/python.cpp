// The assertions of pytest and unittest.

#include <algorithm>

#include "server/ingest/assertions/formats.hpp"

namespace opflake::ingest {
namespace {

// "where False = <function allclose>(array([...]), array([...]), rtol=1e-07)"
std::optional<Comparison> read_allclose_call(Lines& lines) {
  const std::size_t call = lines.line.find(">(");
  if (call == std::string_view::npos) return std::nullopt;
  Comparison found{.framework = has(lines.line, "tensor(") ? Framework::pytorch : Framework::numpy};
  const std::string_view first = lines.line.substr(call + 2);
  const std::string_view opening = first.substr(0, first.find('(') + 1);
  const std::size_t second = first.find(opening, 1);
  if (opening.empty() || second == std::string_view::npos) return std::nullopt;
  // pytest elides the middle of a long value, which shifts the elements after it.
  Lines alone;
  found.actual = read_tensor(before(first.substr(0, second), "..."), alone).value_or(PrintedTensor());
  found.expected = read_tensor(before(first.substr(second), "..."), alone).value_or(PrintedTensor());
  for (PrintedTensor* side : {&found.actual, &found.expected}) {
    if (!side->complete && !side->values.empty() && !has(first, ",  ...") && !has(first, ", ..."))
      side->values.pop_back();  // it may be cut in two
  }
  scan(first, "atol={}", &found.bound);
  scan(first, "rtol={}", &found.rtol);
  return found.actual.values.empty() || found.expected.values.empty() ? std::nullopt : std::optional(found);
}

std::optional<Comparison> read_approx(Lines& lines) {
  Comparison found{.framework = Framework::pytest};
  const auto read_expected = [&](double actual, std::string_view text) {
    const auto expected = take_number(text);
    // The sign is "±" or "+-", or lost with its encoding.
    text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
    if (!expected) return false;
    const auto bound = take_number(text);
    found.pairs.push_back({*expected, actual});
    if (!found.error || !(distance(*expected, actual) <= *found.error)) {
      found.error = distance(*expected, actual);
      found.bound = bound;
    }
    return true;
  };
  double actual = 0;
  std::string_view expected;
  if (scan(lines.line, "assert {} == {}", &actual, &expected)) read_expected(actual, expected);
  std::optional<double> greatest;
  lines.read_on(3, [&](Lines& ahead) {
    if (scan(ahead.line, "^Obtained: {}", &actual)) return found.pairs.clear(), found.error.reset(), true;
    if (scan(ahead.line, "^Expected: {}", &expected) || scan(ahead.line, "| {} | {}", &actual, &expected))
      return read_expected(actual, expected);
    return scan(ahead.line, "Mismatched elements: {} / {}", &found.mismatched, &found.total) ||
           scan(ahead.line, "^Max absolute difference: {}", &greatest) ||
           scan(ahead.line, "^Max relative difference: {}", &found.relative);
  });
  if (greatest) found.error = greatest;
  return found.error ? std::optional(found) : std::nullopt;
}

}  // namespace

std::optional<Comparison> python_assert(Lines& lines) {
  std::string_view line = lines.line;
  if (line.starts_with('+') && has_any(line, {"allclose", "array_equal"})) return read_allclose_call(lines);
  skip(line, "AssertionError: ");
  if (!line.starts_with("assert ")) return std::nullopt;
  double left = 0;
  double right = 0;
  std::string_view relation;
  std::string_view text;
  if (scan(line, "^assert {} {} {}$", &left, &relation, &right)) {
    if (relation == "==" && scan(line, "^assert {} == {}", &text, &relation))
      return compare_printed(Framework::pytest, relation, text);
    if (auto found = compare_order(Framework::generic, left, relation, right)) return found;
  }
  if (has(line, " == ")) return read_approx(lines);
  std::optional<Comparison> found;
  if (line == "assert not True" || line == "assert False" || line == "assert not tensor(True)") {
    lines.read_on(1, [&](Lines& ahead) {
      if (found || !ahead.line.starts_with('+') || !has_any(ahead.line, {"isnan", "isfinite", "isinf"})) return false;
      found = Comparison{.non_finite = true};
      return true;
    });
  }
  return found;
}

std::optional<Comparison> unittest_assertion(Lines& lines) {
  std::string_view left;
  std::string_view right;
  double expected = 0;
  double actual = 0;
  double bound = 0;
  if (!lines.line.starts_with("AssertionError: ")) return std::nullopt;
  if (scan(lines.line, ": {} != {} within {} places", &actual, &expected, &bound)) {
    return compare_pair(Framework::unittest, expected, actual, 0.5 / std::pow(10, bound));
  }
  if (scan(lines.line, ": {} != {} within {} delta", &actual, &expected, &bound))
    return compare_pair(Framework::unittest, expected, actual, bound);
  if (scan(lines.line, "^AssertionError: {} != {}", &left, &right))
    return compare_printed(Framework::unittest, before(right, " : "), left);
  return std::nullopt;
}

}  // namespace opflake::ingest
