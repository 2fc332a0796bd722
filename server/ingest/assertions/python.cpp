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
  if (ElementPair pair; scan(first, "^{}, {}", &pair.actual, &pair.expected)) {
    found = compare_pair(Framework::pytest, pair.expected, pair.actual);
    if (!scan(first, "atol={}", &found.bound)) scan(first, "abs_tol={}", &found.bound);
    if (!scan(first, "rtol={}", &found.rtol)) scan(first, "rel_tol={}", &found.rtol);
    return found;
  }
  const std::string_view opening = first.substr(0, first.find('(') + 1);
  const std::size_t second = first.find(opening, 1);
  if (opening.empty() || second == std::string_view::npos) return std::nullopt;
  // pytest elides the middle of a long value, which shifts the elements after it.
  found.actual = read_tensor(before(first.substr(0, second), "..."));
  found.expected = read_tensor(before(first.substr(second), "..."));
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
    // It repeats the figures of the first line, which may be cut short.
    if (scan(ahead.line, "^Obtained: {}", &actual)) {
      found.pairs.clear();
      found.error.reset();
      return true;
    }
    if (scan(ahead.line, "^Expected: {}", &expected) || scan(ahead.line, "| {} | {}", &actual, &expected))
      return read_expected(actual, expected);
    return scan(ahead.line, "Mismatched elements: {} / {}", &found.mismatched, &found.total) ||
           scan(ahead.line, "^Max absolute difference: {}", &greatest) ||
           scan(ahead.line, "^Max relative difference: {}", &found.relative);
  });
  if (greatest) found.error = greatest;
  return found.error ? std::optional(found) : std::nullopt;
}

// "assert 0.0126 < 0.01", or "assert 0.5 <= (2 * 0.03125)".
std::optional<Comparison> read_bare_order(std::string_view line, Lines& lines) {
  double left = 0;
  double right = 0;
  std::string_view relation;
  if (!scan(line, "^assert {} {} {}$", &left, &relation, &right)) return std::nullopt;
  auto found = compare_order(Framework::generic, left, relation, right);
  if (!found || found->metric != Metric::figure) return found;
  // pytest may go on to show that the figure is the distance between two numbers.
  lines.read_on(1, [&](Lines& ahead) {
    double figure = 0;
    std::string_view function;
    ElementPair pair;
    if (!scan(ahead.line, "^+ where {} = {}(({} - {}))$", &figure, &function, &pair.actual, &pair.expected) ||
        figure != found->error || !has(function, "abs"))
      return false;
    found = compare_pair(Framework::pytest, pair.expected, pair.actual, found->bound);
    found->error = figure;
    return true;
  });
  return found;
}

std::optional<Comparison> read_finiteness_check(Lines& lines) {
  std::optional<Comparison> found;
  lines.read_on(1, [&](Lines& ahead) {
    if (found || !ahead.line.starts_with('+') || !has_any(ahead.line, {"isnan", "isfinite", "isinf"})) return false;
    found = Comparison{.non_finite = true};
    return true;
  });
  return found;
}

}  // namespace

std::optional<Comparison> python_assert(Lines& lines) {
  std::string_view line = lines.line;
  if (line.starts_with('+')) {
    const bool compares = has_any(line, {"allclose", "isclose", "array_equal"}) && !has(before(line, " = "), "True");
    return compares ? read_allclose_call(lines) : std::nullopt;
  }
  skip(line, "AssertionError: ");
  if (!line.starts_with("assert ")) return std::nullopt;
  if (auto found = read_bare_order(line, lines)) return found;
  std::string_view actual;
  std::string_view expected;
  if (scan(line, "^assert {} == {}", &actual, &expected)) {
    // Braces hold a set or a dictionary, and approx prints a bound after each number.
    const bool plain = !expected.starts_with('{') && (!expected.starts_with('[') || read_tensor(expected).complete);
    const auto found = plain ? compare_printed(Framework::pytest, expected, actual) : compare_aligned(expected, actual);
    return found ? found : read_approx(lines);
  }
  const bool bare = line == "assert not True" || line == "assert False" || line == "assert not tensor(True)";
  return bare ? read_finiteness_check(lines) : std::nullopt;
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
  if (scan(lines.line, " differ: {} != {}", &left, &right) ||
      scan(lines.line, "^AssertionError: {} != {}", &left, &right))
    return compare_printed(Framework::unittest, before(right, " : "), left);
  return std::nullopt;
}

}  // namespace opflake::ingest
