// The assertions of Catch2 and Boost.Test.

#include "server/ingest/assertions/formats.hpp"

namespace opflake::ingest {
namespace {

// A long expansion wraps, and a longer one has each operand on its own line.
std::string read_expansion(Lines& lines) {
  constexpr std::size_t kLongestExpansion = 1 << 16;
  std::string text;
  for (Lines ahead = lines; text.size() < kLongestExpansion && ahead.next() && !ahead.starts_complaint();) {
    if (ahead.line.empty() ? !text.empty() : starts_with_any(ahead.line, {"with message", "at "})) break;
    if (!ahead.line.empty()) text.append(ahead.line) += ' ';
    lines = ahead;
  }
  return text;
}

// BOOST_CHECK_CLOSE.
std::optional<Comparison> read_boost_close(std::string_view line) {
  Comparison found{.framework = Framework::boost, .metric = Metric::relative};
  ElementPair pair;
  if (!scan(line, "difference{{}", &found.error) ||
      !scan(line, "between {}{{}} and {}{{}} exceeds {}", nullptr, &pair.actual, nullptr, &pair.expected, &found.bound))
    return std::nullopt;
  // Since Boost 1.59 the difference is a fraction even where the bound is a percentage.
  if (has(line, "%} between")) *found.error /= 100;
  if (line.ends_with('%')) *found.bound /= 100;
  found.pairs.push_back(pair);
  return found;
}

// BOOST_TEST(a == b), with or without a tolerance.
std::optional<Comparison> read_boost_equality(std::string_view line, std::string_view actual,
                                              std::string_view expected) {
  Comparison found{.framework = Framework::boost, .metric = Metric::relative};
  if (!scan(line, "elative difference exceeds tolerance [{} > {}]", &found.error, &found.bound))
    return compare_printed(Framework::boost, expected, actual);
  ElementPair pair;
  if (scan(actual, "^{}", &pair.actual) && scan(expected, "^{}", &pair.expected)) found.pairs.push_back(pair);
  return found;
}

}  // namespace

std::optional<Comparison> catch2_expansion(Lines& lines) {
  // Approx prints no bound, but the check above its expansion often spells one out.
  const std::string_view check = lines.line;
  if (starts_with_any(check, {"CHECK", "REQUIRE"})) lines.next();
  if (lines.line != "with expansion:") return std::nullopt;
  const std::string text = read_expansion(lines);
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
  std::string_view relation;
  if (!scan(text, "^{} {} {}$", &actual, &relation, &bound)) return std::nullopt;
  return compare_order(Framework::catch2, actual, relation, bound);
}

std::optional<Comparison> boost_check(Lines& lines) {
  const std::string_view line = lines.line;
  if (!has_any(line, {"exceeds", "has failed ["})) return std::nullopt;
  if (auto found = read_boost_close(line)) return found;
  double value = 0;
  double bound = 0;
  if (scan(line, "absolute value of {}{{}} exceeds {}", nullptr, &value, &bound) ||
      scan(line, "bsolute value exceeds tolerance [|{}| > {}]", &value, &bound)) {
    return Comparison{.framework = Framework::boost, .error = std::abs(value), .bound = bound};
  }
  std::string_view left;
  std::string_view right;
  if (scan(line, "has failed [{} != {}]", &left, &right)) return read_boost_equality(line, left, right);
  // It prints the relation that does hold, which is the opposite of the one required.
  std::string_view held;
  if (!scan(line, "has failed [{} {} {}]", &value, &held, &bound) || !starts_with_any(held, {"<", ">"}))
    return std::nullopt;
  return compare_order(Framework::boost, value, held.starts_with('>') ? "<" : ">", bound);
}

}  // namespace opflake::ingest
