// The assertions of Catch2, Boost.Test, ScalaTest and the libraries' own test programs.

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

// Forms that give one element on one line.
constexpr std::string_view kElementForms[] = {
    "Expected: {} Actual: {}",       // OpenVINO
    "expected: {} and actual: {}",   // OpenVINO, before 2023
    "expect {} but got {}",          // ncnn
    "expected {} ({}), got {}",      // ONNX Runtime, with the bits between
    "expected:<{}> but was:<{}>",    // JUnit
    "expected: <{}> but was: <{}>",  // JUnit 5
    "expected [{}] but found [{}]",  // TestNG
};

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
  if (!(left && right) && !(expected.starts_with('{') && actual.starts_with('{'))) return std::nullopt;
  // Two lists, or two numbers that print the same, so that the error lies below the last digit.
  Lines alone;
  Comparison found{.framework = framework,
                   .expected = read_tensor(expected, alone).value_or(PrintedTensor()),
                   .actual = read_tensor(actual, alone).value_or(PrintedTensor())};
  for (PrintedTensor* side : {&found.expected, &found.actual}) {
    if (side->values.empty()) return std::nullopt;
    // Catch2 prints at least five decimals, and a C++ stream six digits, less their trailing zeros.
    const double greatest = std::abs(*std::ranges::max_element(side->values, {}, [](double v) { return std::abs(v); }));
    const double least = framework == Framework::catch2 ? 5e-6 : 5e-6 * std::pow(10, std::floor(std::log10(greatest)));
    side->resolution = side->resolution > 0 ? std::min(side->resolution, least) : least;
  }
  return found;
}

std::optional<Comparison> compare_order(Framework framework, double left, std::string_view relation, double right) {
  if (relation != "<" && relation != "<=" && relation != ">" && relation != ">=") return std::nullopt;
  // "bound > error" is written too. A floor, such as an accuracy, is not tiny.
  const bool reversed = relation.front() == '>' && left > 0 && left < 0.02 && !(right < left);
  const Metric metric = relation.front() == '<' || reversed ? Metric::figure : Metric::floor;
  return Comparison{
      .framework = framework, .metric = metric, .error = reversed ? right : left, .bound = reversed ? left : right};
}

std::optional<Comparison> catch2_expansion(Lines& lines) {
  // Approx prints no bound, but the check above its expansion often spells one out.
  const std::string_view check = lines.line;
  if (starts_with_any(check, {"CHECK", "REQUIRE"})) lines.next();
  if (lines.line != "with expansion:") return std::nullopt;
  // A long expansion wraps, and a longer one has each operand on its own line.
  std::string text;
  lines.read_on(1, [&](Lines& ahead) {
    if (ahead.line.empty() || ahead.line.starts_with("with message") || ahead.line.starts_with("at ") ||
        text.size() > 1 << 16)
      return false;
    return text.append(ahead.line) += ' ', true;
  });
  std::string_view left;
  std::string_view right;
  double actual = 0;
  double expected = 0;
  double bound = 0;
  if (scan(text, "^{} is within {} of {}", &actual, &bound, &expected))
    return compare_pair(Framework::catch2, expected, actual, bound);
  if (scan(text, "^{} is within {} ULPs of {}", &actual, &bound, &expected))
    return compare_pair(Framework::catch2, expected, actual);
  if (scan(text, "^{} and {} are within {}% of each other", &actual, &expected, &bound)) {
    Comparison found = compare_pair(Framework::catch2, expected, actual);
    found.rtol = bound / 100;
    return found;
  }
  if (scan(text, "^{} is approx: {}", &left, &right) || scan(text, "^{} Equals: {}", &left, &right))
    return compare_printed(Framework::catch2, right, left);
  if (scan(text, "^{} == Approx( {} )", &left, &right) || scan(text, "^Approx( {} ) == {}", &right, &left) ||
      scan(text, "^{} == {}", &left, &right)) {
    auto found = compare_printed(Framework::catch2, right, left);
    if (!found) return found;
    if (left.ends_with('f') || right.ends_with('f')) found->dtype = Dtype::f32;
    scan(check, ".margin( {} )", &found->bound);
    scan(check, ".epsilon( {} )", &found->rtol);
    return found;
  }
  return scan(text, "^{} {} {}$", &actual, &left, &bound) ? compare_order(Framework::catch2, actual, left, bound)
                                                          : std::nullopt;
}

std::optional<Comparison> boost_check(Lines& lines) {
  const std::string_view line = lines.line;
  Comparison found{.framework = Framework::boost, .metric = Metric::relative};
  ElementPair pair;
  std::string_view left;
  std::string_view right;
  if (scan(line, "difference{{}", &found.error) && scan(line, "between {}{{}} and {}{{}} exceeds {}", nullptr,
                                                        &pair.actual, nullptr, &pair.expected, &found.bound)) {
    // Since Boost 1.59 the difference is a fraction even where the bound is a percentage.
    if (has(line, "%} between")) *found.error /= 100;
    if (line.ends_with('%')) *found.bound /= 100;
  } else if (scan(line, "absolute value of {}{{}} exceeds {}", nullptr, &found.error, &found.bound) ||
             scan(line, "bsolute value exceeds tolerance [|{}| > {}]", &found.error, &found.bound)) {
    return Comparison{.framework = Framework::boost, .error = std::abs(*found.error), .bound = found.bound};
  } else if (scan(line, "has failed [{} != {}]", &left, &right)) {
    if (!scan(line, "elative difference exceeds tolerance [{} > {}]", &found.error, &found.bound))
      return compare_printed(Framework::boost, right, left);
    if (!scan(left, "^{}", &pair.actual) || !scan(right, "^{}", &pair.expected)) return found;
  } else if (scan(line, "has failed [{} {} {}]", &pair.actual, &left, &pair.expected)) {
    return compare_order(Framework::boost, pair.actual,
                         left.starts_with('>')   ? "<"
                         : left.starts_with('<') ? ">"
                                                 : "",
                         pair.expected);
  } else {
    return std::nullopt;
  }
  found.pairs.push_back(pair);
  return found;
}

std::optional<Comparison> element_report(Lines& lines) {
  const std::string_view line = lines.line;
  if (!has(line, "xpect")) return std::nullopt;
  for (const std::string_view form : kElementForms) {
    ElementPair pair;
    const bool bits = has(form, "({})");
    if (!(bits ? scan(line, form, &pair.expected, nullptr, &pair.actual)
               : scan(line, form, &pair.expected, &pair.actual)))
      continue;
    Comparison found = compare_pair(Framework::generic, pair.expected, pair.actual);
    found.integers = has(form, "but ") && !has(form, "got") && !has(after(line, "xpected"), ".");
    // The printed difference has more digits than the two values do.
    if (!scan(line, "Diff: {}", &found.error)) scan(line, "diff: {}", &found.error);
    if (!scan(after(line, " abs_threshold:"), "^ {}", &found.bound) && !scan(line, "tol={}", &found.bound))
      scan(line, "threshold {}", &found.bound);
    scan(line, "rel_threshold: {}", &found.rtol);
    return found;
  }
  return std::nullopt;
}

std::optional<Comparison> benchdnn_element(Lines& lines) {
  Comparison found;
  const auto read_line = [&](Lines& ahead) {
    const std::string_view line = ahead.line;
    ElementPair pair;
    double difference = 0;
    if (scan(line, "exp: {} got: {} diff: {}", &pair.expected, &pair.actual, &difference) ||
        (scan(line, "fp: {}", &pair.expected) && scan(line, "dt: {}", &pair.actual))) {
      if (!scan(line, "diff: {}", &difference))
        difference = distance(pair.expected, pair.actual);  // a check of the padding
      found.pairs.push_back(pair);
      if (!found.error || (!std::isnan(*found.error) && !(difference <= *found.error))) found.error = difference;
      return true;
    }
    if (found.pairs.empty()) return false;
    // Only the first ten wrong elements are listed; the statistics cover them all.
    if (has(line, "[COMPARE_STATS]")) {
      scan(line, "trh={}", &found.rtol);
      if (scan(line, "max_diff: {}", &difference) && difference > *found.error) found.error = difference;
      return true;
    }
    if (scan(line, "l8:({},", &found.scale) || scan(line, "L8: exp: {}", &found.scale)) return true;
    return scan(line, "(errors:{} total:{})", &found.mismatched, &found.total);
  };
  if (!has_any(lines.line, {"rdiff:", "] fp:"}) || !read_line(lines)) return std::nullopt;
  lines.read_on(8, read_line);
  return found;
}

std::optional<Comparison> ggml_error(Lines& lines) {
  Comparison found{.metric = Metric::nmse};
  if (scan(lines.line, "NMSE = {} > {}", &found.error, &found.bound) ||
      scan(lines.line, "] ERR = {} > {}", &found.error, &found.bound))
    return found;
  if (scan(lines.line, "] MAA = {} > {}", &found.error, &found.bound)) {
    return Comparison{
        .metric = Metric::relative, .error = found.error, .bound = found.bound, .gradient = FiniteDifference()};
  }
  if (has_any(lines.line, {"] NaN at index", "] inf mismatch", "] inf sign mismatch"}))
    return Comparison{.non_finite = true};
  return std::nullopt;
}

// ScalaTest, unittest, Eigen and OpenCV put a bound into words.
std::optional<Comparison> worded_bound(Lines& lines) {
  std::string_view line = lines.line;
  double value = 0;
  double other = 0;
  double bound = 0;
  if (scan(line, "Difference too large wrt tolerance {}, relative error is: {}", &bound, &value)) {
    // Its bound is 1e-3 for f32 and 1e-6 for f64.
    return Comparison{.metric = Metric::relative,
                      .error = value,
                      .bound = bound,
                      .dtype = bound == 1e-6 ? std::optional(Dtype::f64) : std::nullopt};
  }
  if (has(line.substr(0, 80), ": ")) line = after(line, ": ");
  if (scan(line, "^{} did not equal {} +- {}", &value, &other, &bound) ||
      scan(line, "^{} was not {} plus or minus {}", &value, &other, &bound)) {
    return compare_pair(Framework::generic, other, value, bound);
  }
  if (scan(line, "^{} did not equal {}", &value, &other)) return compare_pair(Framework::generic, other, value);
  const bool below = has(line, "not less than");
  if ((!below && !has(line, "not greater than")) || !scan(line, "^{} ", &value) ||
      (!scan(line, "or equal to {}", &bound) && !scan(line, "than {}", &bound))) {
    return std::nullopt;
  }
  return compare_order(Framework::generic, value, below ? "<" : ">", bound);
}

}  // namespace opflake::ingest
