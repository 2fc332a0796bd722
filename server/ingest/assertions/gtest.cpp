// The assertions of GoogleTest, and what libraries add to them.

#include <algorithm>
#include <utility>

#include "server/ingest/assertions/formats.hpp"

namespace opflake::ingest {
namespace {

// Caffe's gradient checker prints the two costs, from which the step follows.
void read_caffe_objectives(Lines& lines, Comparison& found) {
  double input = 0;
  double above = 0;
  double below = 0;
  lines.read_on(1, [&](Lines& ahead) {
    if (!scan(ahead.line, "feat = {}; objective+ = {}; objective- = {}", &input, &above, &below)) return false;
    const double step = std::abs((above - below) / (2 * found.pairs.front().actual));
    found.gradient = FiniteDifference{.cost = std::max(std::abs(above), std::abs(below)), .input = input};
    if (!std::isfinite(step) || step == 0) return true;
    found.gradient->step = step;
    found.gradient->cost_error = 2 * step * *found.error;
    return true;
  });
}

// The values of up to three operands, each on a line of its own.
std::vector<double> read_operands(Lines& lines) {
  std::vector<double> values;
  lines.read_on(1, [&](Lines& ahead) {
    double value = 0;
    if (values.size() == 3 || !scan(ahead.line, "evaluates to {}", &value)) return false;
    values.push_back(value);
    return true;
  });
  return values;
}

// Each side of an equality is its expression, and then its value unless that reads the same. `label` leads the
// expressions that are still to come.
std::optional<Comparison> read_sides(Lines& lines, std::vector<std::string_view> sides, std::string_view label) {
  lines.read_on(1, [&](Lines& ahead) {
    std::string_view line = ahead.line;
    if (!sides.empty() && skip(line, "Which is: ")) {
      sides.back() = line;
      return true;
    }
    if (sides.size() == 2 || !line.starts_with(label)) return false;
    sides.push_back(line.substr(label.size()));
    return true;
  });
  return sides.size() == 2 ? compare_printed(Framework::gtest, sides[0], sides[1]) : std::nullopt;
}

}  // namespace

std::optional<Comparison> gtest_near(Lines& lines) {
  const std::string_view line = lines.line;
  if (!line.starts_with("The difference between ")) return std::nullopt;
  Comparison found{.framework = Framework::gtest};
  const std::string_view operands = line.substr(0, line.rfind(" is "));
  if (!scan(line.substr(operands.size()), "^ is {},", &found.error)) return std::nullopt;
  scan(line, "which exceeds {}, where", &found.bound);
  const std::vector<double> values = read_operands(lines);
  if (values.size() == 3) found.bound = values[2];
  if (values.size() < 2) return found;
  // Against a literal zero, the other side is already an error, and not a value with a size of its own.
  const bool literal_zero = values[1] == 0 && has_any(operands, {" and 0", ")0"});
  if (literal_zero && has_any(operands, {" - ", "diff", "err", "between e "})) {
    found.metric = Metric::figure;
    return found;
  }
  found.pairs.push_back({values[0], values[1]});
  read_caffe_objectives(lines, found);
  return found;
}

std::optional<Comparison> gtest_equality(Lines& lines) {
  std::string_view line = lines.line;
  if (line == "Expected equality of these values:") return read_sides(lines, {}, "");
  // GoogleTest 1.8.0.
  if (skip(line, "Expected: ") && has(lines.rest.substr(0, 300), "To be equal to: "))
    return read_sides(lines, {line}, "To be equal to: ");
  // Earlier versions give the actual value first, and leave it out if its expression is a literal.
  line = lines.line;
  if (!skip(line, "Value of: ")) return std::nullopt;
  lines.read_on(1, [&](Lines& ahead) { return scan(ahead.line, "^Actual: {}", &line); });
  auto found = read_sides(lines, {line}, "Expected: ");
  if (!found) return found;
  std::swap(found->expected, found->actual);
  for (ElementPair& pair : found->pairs) std::swap(pair.expected, pair.actual);
  return found;
}

std::optional<Comparison> gtest_order(Lines& lines) {
  const std::string_view line = lines.line;
  double left = 0;
  double right = 0;
  if (!line.starts_with("Expected: (") || !scan(line, "actual: {} vs {}", &left, &right)) return std::nullopt;
  const bool below = has_any(line, {") <= (", ") < ("});
  if (!below && !has_any(line, {") >= (", ") > ("})) return std::nullopt;
  auto found = compare_order(Framework::gtest, left, below ? "<" : ">", right);
  lines.read_on(2, [&](Lines& ahead) { return scan(ahead.line, "|ref| = {}", &found->scale); });  // OpenCV
  return found;
}

// EXPECT_PRED2 and EXPECT_PRED3, where the predicate's name says that it compares for nearness.
std::optional<Comparison> gtest_predicate(Lines& lines) {
  if (!lines.line.ends_with(") evaluates to false, where")) return std::nullopt;
  const std::string_view predicate = before(lines.line, "(");
  if (!has_any(predicate, {"Near", "near", "Close", "close", "Approx", "approx", "Almost", "almost"}))
    return std::nullopt;
  const std::vector<double> values = read_operands(lines);
  if (values.size() < 2) return std::nullopt;
  return compare_pair(Framework::gtest, values[1], values[0],
                      values.size() == 3 ? std::optional(values[2]) : std::nullopt);
}

// TensorFlow's ExpectClose gives up to ten elements, and then the bounds. OpenVINO gives elements, and then their
// count.
std::optional<Comparison> element_list(Lines& lines) {
  Comparison found{.framework = Framework::gtest, .closes_list = true};
  double expected = 0;
  double actual = 0;
  if (scan(lines.line, "false ({} not close to {})", &actual, &expected) ||
      scan(lines.line, "false ({} not equal to {})", &actual, &expected)) {
    lines.read_on(2, [](Lines& ahead) { return has(ahead.line, " Tx[i] = "); });
    return compare_pair(Framework::gtest, expected, actual);
  }
  if (scan(lines.line, "Tx[i] = {} Ty[i] = {}", &actual, &expected))
    return compare_pair(Framework::gtest, expected, actual);
  if (scan(lines.line, "incorrect elem counter: {} among {}", &found.mismatched, &found.total)) return found;
  if (!scan(lines.line, "(atol = {} rtol = {})", &found.bound, &found.rtol)) return std::nullopt;
  // -1 stands for the default, five machine epsilons.
  if (*found.bound < 0) found.bound.reset();
  if (*found.rtol < 0) found.rtol.reset();
  return found;
}

}  // namespace opflake::ingest
