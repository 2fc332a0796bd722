// What libraries' own test programs print, and assertions that put their figures into words.

#include <algorithm>

#include "server/ingest/assertions/formats.hpp"
#include "server/ingest/assertions/vocabulary.hpp"

namespace opflake::ingest {
namespace {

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
      // A check of the padding gives no difference.
      if (!scan(line, "diff: {}", &difference)) difference = distance(pair.expected, pair.actual);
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
  if (has(lines.line, "__REPRO: ") && scan(lines.line, "(errors:{} total:{})", &found.mismatched, &found.total)) {
    // For these it picks data whose sums are exact, so any wrong element is a fault. Later steps may round a few.
    const bool sums =
        has_any(lines.line, {"--matmul", "--conv", "--deconv", "--ip ", "--brgemm"}) && !has(lines.line, "wino");
    found.exact = sums && (!has_any(lines.line, {"post-ops", "scales"}) || 100 * *found.mismatched > *found.total);
    return found;
  }
  if (!has_any(lines.line, {"rdiff:", "] fp:"}) || !read_line(lines)) return std::nullopt;
  lines.read_on(8, read_line);
  return found;
}

std::optional<Comparison> ggml_error(Lines& lines) {
  if (double error = 0; has(lines.line, "FAILED (") && scan(lines.line, " error: FAILED ({})", &error))
    return Comparison{.metric = Metric::figure, .error = error, .dtype = Dtype::s8};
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

// XLA lists the elements with the greatest relative errors. Those with the greatest absolute ones may be others.
std::optional<Comparison> xla_near(Lines& lines) {
  Comparison found{.framework = Framework::gtest};
  std::string_view shape;
  if (!scan(lines.line, "^Mismatch count {} ({}) in shape {} ({} elements), abs bound {}, rel bound {}",
            &found.mismatched, nullptr, &shape, &found.total, &found.bound, &found.rtol))
    return std::nullopt;
  found.dtype = dtype_in(before(shape, "["));
  found.shape = read_integers(before(after(shape, "["), "]"));
  double greatest = 0;
  lines.read_on(3, [&](Lines& ahead) {
    found.non_finite |= ahead.line.starts_with("nan mismatches");
    ElementPair pair;
    double relative = 0;
    double absolute = 0;
    if (!scan(ahead.line, "^actual {}, expected {}, index {}, rel error {}, abs error {}", &pair.actual, &pair.expected,
              nullptr, &relative, &absolute))
      return false;
    found.pairs.push_back(pair);
    if (!found.relative) found.relative = relative;
    greatest = std::max(greatest, absolute);
    return true;
  });
  if (found.mismatched == std::ssize(found.pairs)) found.error = greatest;
  return found;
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
