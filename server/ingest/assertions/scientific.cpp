// The assertions of Rust, Go, Julia, R, doctest, GROMACS, Highway, and the testers of BLAS and LAPACK.

#include <re2/re2.h>

#include <algorithm>

#include "server/ingest/assertions/formats.hpp"
#include "server/ingest/assertions/vocabulary.hpp"

namespace opflake::ingest {
namespace {

// Two printed numbers or lists, which may be elided.
std::optional<Comparison> compare_shown(std::string_view expected, std::string_view actual) {
  if (auto found = compare_printed(Framework::generic, expected, actual)) return found;
  Comparison found{.expected = read_tensor(expected), .actual = read_tensor(actual)};
  return found.expected.values.empty() || found.actual.values.empty() ? std::nullopt : std::optional(found);
}

// "1.5 < 0.001", "a == b", or the arguments of a macro that names the relation.
std::optional<Comparison> compare_expression(std::string_view expression) {
  static const RE2 relation(R"((.+?) (<=?|>=?|==|≈|≤|≥) +(.+))");
  std::string left;
  std::string sign;
  std::string right;
  if (!RE2::FullMatch(expression, relation, &left, &sign, &right)) return std::nullopt;
  if (sign == "==" || sign == "≈") return compare_shown(right, left);
  double figure = 0;
  double bound = 0;
  if (!scan(left, "^{}$", &figure) || !scan(right, "^{}$", &bound)) return std::nullopt;
  return compare_order(Framework::generic, figure, sign.front() == '<' || sign == "≤" ? "<" : ">", bound);
}

// Julia's numbers and arrays as other languages print them. A complex number becomes two reals.
std::string plain_julia(std::string text) {
  struct Rewrite {
    LazyRE2 pattern;
    const char* plain;
  };
  static const Rewrite kRewrites[] = {{{R"((\d)f(-?\d))"}, R"(\1e\2)"},
                                      {{R"((NaN|Inf)(32|16))"}, R"(\1)"},
                                      {{"…"}, "..."},
                                      {{R"([A-Z][\w{}, ]*\[)"}, "["},
                                      {{R"(Float\d+\(([^)]*)\))"}, R"(\1)"},
                                      {{R"( ([-+]) (\S+?)\*?im)"}, R"( \1\2)"}};
  for (const auto& [pattern, rewrite] : kRewrites) RE2::GlobalReplace(&text, *pattern, rewrite);
  return text;
}

}  // namespace

// "assert_relative_eq!(a, b, epsilon = 0.000_001)", and then "left = 1.5" and "right = 1.25".
std::optional<Comparison> rust_approx(Lines& lines) {
  if (!has(lines.line, "_eq!(")) return std::nullopt;
  std::string call(lines.line.substr(0, 1024));
  std::erase(call, '_');
  std::string_view left;
  std::string_view right;
  lines.read_on(1, [&](Lines& ahead) {
    return scan(ahead.line, "^left = {}", &left) || scan(ahead.line, "^right = {}", &right);
  });
  auto found = compare_printed(Framework::generic, right, left);
  if (!found) return found;
  scan(call, "epsilon = {}", &found->bound);
  scan(call, "maxrelative = {}", &found->rtol);
  return found;
}

std::optional<Comparison> testify_bound(Lines& lines) {
  if (!lines.line.starts_with("Error:")) return std::nullopt;
  ElementPair pair;
  double bound = 0;
  if (scan(lines.line, "Max difference between {} and {} allowed is {}", &pair.expected, &pair.actual, &bound))
    return compare_pair(Framework::generic, pair.expected, pair.actual, bound);
  Comparison found{.metric = Metric::relative};
  const bool read = scan(lines.line, "Relative error is too high: {}", &found.bound) && lines.next() &&
                    scan(lines.line, "^< {} (actual)", &found.error);
  return read ? std::optional(found) : std::nullopt;
}

std::optional<Comparison> julia_test(Lines& lines) {
  static const RE2 call(R"((?:isapprox|≈|isequal)\((\[.*?\]|[^,]+), (\[.*?\]|[^,;)]+).*)");
  static const RE2 complex_scalars(R"(^([^\[ ]+ [-+] \S+im) (==|≈) (\S+ [-+] \S+im))");
  static const RE2 single(R"(\df-?\d|F(loat)?32)");
  std::string_view line = lines.line;
  if (!skip(line, "Evaluated: ")) return std::nullopt;
  std::string text(line.substr(0, 1 << 16));
  RE2::Replace(&text, complex_scalars, R"([\1] \2 [\3])");
  text = plain_julia(std::move(text));
  std::string left;
  std::string right;
  auto found =
      RE2::FullMatch(text, call, &left, &right) ? compare_shown(right, left) : compare_expression(before(text, " ("));
  if (!found) return found;
  if (!found->integers)
    found->dtype = has(line, "Float16") ? Dtype::f16 : RE2::PartialMatch(line, single) ? Dtype::f32 : Dtype::f64;
  scan(text, "atol = {}", &found->bound);
  scan(text, "rtol = {}", &found->rtol);
  return found;
}

std::optional<Comparison> testthat_expectation(Lines& lines) {
  std::string_view line = lines.line;
  double actual = 0;
  double expected = 0;
  double difference = 0;
  Comparison found{.dtype = Dtype::f64};
  if (std::string_view held; scan(line, "^Actual comparison: {} {} {}$", &actual, &held, &expected))
    return compare_order(Framework::generic, actual, held.starts_with('>') ? "<" : ">", expected);
  // The difference is what the figure lies beyond its bound by.
  if (scan(line, "less than {}. Difference: {}", &expected, &difference) ||
      scan(line, "less than {} Difference: {}", &expected, &difference))
    return compare_order(Framework::generic, expected + difference, "<", expected);
  if (scan(line, "^actual | expected$")) {
    lines.read_on(12, [&](Lines& ahead) {
      if (!scan(ahead.line, "] {} - {} [", &actual, &expected)) return false;
      found.pairs.push_back({expected, actual});
      return true;
    });
    return found.pairs.empty() ? std::nullopt : std::optional(found);
  }
  if (scan(line, "Mean relative difference: {}", &found.error)) {
    found.metric = Metric::relative;
    return found;
  }
  if (has(line, "mismatches") && scan(line, "^{}/{} mismatches", &found.mismatched, &found.total)) {
    lines.read_on(1, [&](Lines& ahead) {
      if (!scan(ahead.line, "] {} - {} == {}", &actual, &expected, &difference)) return false;
      // The difference has more digits than the values do.
      found.pairs.push_back({expected, expected + difference});
      found.error = std::max(found.error.value_or(0), std::abs(difference));
      return true;
    });
    return found.error ? std::optional(found) : std::nullopt;
  }
  if (!line.starts_with("`actual")) return std::nullopt;
  const std::string got(trim(after(line, "`: ")));
  std::string wanted;
  lines.read_on(1, [&](Lines& ahead) {
    if (!wanted.empty() || !ahead.line.starts_with("`expected")) return false;
    wanted = trim(after(ahead.line, "`: "));
    return true;
  });
  const auto listed = [](const std::string& values) { return has(values, " ") ? "[" + values + "]" : values; };
  auto values = compare_shown(listed(wanted), listed(got));
  if (values && !values->integers) values->dtype = Dtype::f64;
  return values;
}

// "values: CHECK( 30.5 == Approx( 55.5 ) )", "values: CHECK_LT( 0.25, 0.001 )"
std::optional<Comparison> doctest_values(Lines& lines) {
  std::string_view macro;
  std::string_view rest;
  if (!lines.line.starts_with("values: ") || !lines.line.ends_with(" )") ||
      !scan(lines.line, "^values: {}( {}", &macro, &rest))
    return std::nullopt;
  std::string expression(rest.substr(0, rest.rfind(" )")));
  RE2::GlobalReplace(&expression, R"(Approx\( (\S+) \))", R"(\1)");
  for (const auto& [suffix, sign] :
       {std::pair("_EQ", " == "), {"_LT", " < "}, {"_LE", " <= "}, {"_GT", " > "}, {"_GE", " >= "}}) {
    if (macro.ends_with(suffix)) RE2::Replace(&expression, ", ", sign);
  }
  // It prints as a C++ stream does.
  if (has(expression, " == "))
    return compare_printed(Framework::gtest, after(expression, " == "), before(expression, " == "));
  return compare_expression(expression);
}

std::optional<Comparison> gromacs_reference(Lines& lines) {
  double actual = 0;
  if (lines.line.starts_with("Value of: ") && has(lines.rest.substr(0, 400), "-prec. ULPs")) lines.next();
  if (!lines.line.starts_with("Actual: ") || !has(lines.rest.substr(0, 400), "-prec. ULPs") ||
      !scan(lines.line, "^Actual: {}", &actual))
    return std::nullopt;
  Comparison found{.framework = Framework::gtest};
  lines.read_on(2, [&](Lines& ahead) {
    const std::string_view line = ahead.line;
    if (double expected = 0; scan(line, "^Reference: {}", &expected) || scan(line, "^Which is: {}", &expected)) {
      found.pairs = {{expected, actual}};
      return true;
    }
    if (!found.error && scan(line, "^Difference: {}", &found.error)) {
      found.dtype = has(line, "single-prec") ? Dtype::f32 : Dtype::f64;
      return true;
    }
    if (!line.starts_with("Tolerance: ")) return false;
    scan(line, "abs. {}", &found.bound);
    scan(line, "rel. {}", &found.rtol);
    return true;
  });
  return found.error ? std::optional(found) : std::nullopt;
}

// "AVX3, i8x64 lane 32 mismatch: expected '1', got '0'."
std::optional<Comparison> highway_lane(Lines& lines) {
  std::string_view type;
  std::string_view expected;
  std::string_view actual;
  if (!has(lines.line, " mismatch: expected '") ||
      !scan(lines.line, ", {} lane {} mismatch: expected '{}', got '{}'", &type, nullptr, &expected, &actual))
    return std::nullopt;
  const auto decimal = [](std::string_view text) {
    return text.starts_with("0x") ? std::to_string(std::strtoull(std::string(text).c_str(), nullptr, 16))
                                  : std::string(text);
  };
  auto found = compare_printed(Framework::generic, decimal(expected), decimal(actual));
  if (!found) return found;
  found->integers = starts_with_any(type, {"i", "u"});
  found->exact = found->integers;
  if (!found->integers) found->dtype = dtype_in(before(type, "x"));
  return found;
}

// A table of expected and computed values. Level 1 has other columns before them, and the difference after.
std::optional<Comparison> blas_table(Lines& lines) {
  if (has(lines.line, "FATAL ERROR - PARAMETER") && has(lines.line, "CHANGED INCORRECTLY"))
    return Comparison{.exact = true};
  const bool level_one = lines.line.starts_with("CASE  N INCX");
  if (!level_one && !scan(lines.line, "^EXPECTED RESULT COMPUTED RESULT")) return std::nullopt;
  Comparison found{.exact = !level_one};  // it is printed only where half of the digits are wrong
  lines.read_on(2, [&](Lines& ahead) {
    std::string row = "[" + std::string(ahead.line.substr(0, 256)) + "]";
    std::ranges::replace_if(row, [](char c) { return c == '(' || c == ')'; }, ' ');
    std::ranges::replace(row, 'D', 'e');
    const PrintedTensor cells = read_tensor(row);
    const std::vector<double>& values = cells.values;
    if (!cells.complete || values.size() < (level_one ? 6 : 3)) return false;
    if (level_one) {
      found.pairs.push_back({values.end()[-3], values.end()[-4]});
    } else {
      const std::size_t parts = (values.size() - 1) / 2;
      for (std::size_t i = 1; i <= parts; ++i) found.pairs.push_back({values[i], values[i + parts]});
    }
    return true;
  });
  return found.pairs.empty() ? std::nullopt : std::optional(found);
}

// A residual over what rounding would leave: "type 4, test( 7)= 42.8", "result 5 is 8.389E+06", "ratio = 0.1E+08".
std::optional<Comparison> lapack_ratios(Lines& lines) {
  static const RE2 ratio(
      R"((?i)(?:\btest ?\( *\d+\) *=|, test *=|\bratio *=|\bresult +\d+ is|MAXIMUM TEST RATIO) *([-+]?(?:[\d.]+(?:[ED]?[-+]\d+)?|NaN|Inf)))");
  Comparison found{.metric = Metric::roundings};
  const auto read_line = [&](Lines& ahead) {
    std::string printed;
    double value = 0;
    if (scan(ahead.line, "test ratio is less than {}", &found.bound)) return true;
    if (!has_any(ahead.line, {"test", "atio", "result", "RATIO"}) || !RE2::PartialMatch(ahead.line, ratio, &printed))
      return false;
    RE2::Replace(&printed, R"((\d)D?([-+]\d))", R"(\1E\2)");
    if (scan(printed, "^{}", &value) && (!found.error || (!std::isnan(*found.error) && !(value <= *found.error))))
      found.error = value;
    return true;
  };
  const bool netlib =
      has_any(lines.line, {"test ratio is less", "TEST RATIO", "N=", "N =", "order=", "seed=", ", ratio"});
  if (!netlib || !read_line(lines)) return std::nullopt;
  lines.read_on(80, read_line);
  return found.error ? std::optional(found) : std::nullopt;
}

}  // namespace opflake::ingest
