// The assertions of GoogleTest and gMock, and what libraries add to them.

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
    if (found.pairs.empty() || !scan(ahead.line, "feat = {}; objective+ = {}; objective- = {}", &input, &above, &below))
      return false;
    const double step = std::abs((above - below) / (2 * found.pairs.front().actual));
    found.gradient = FiniteDifference{.cost = std::max(std::abs(above), std::abs(below)), .input = input};
    if (!std::isfinite(step) || step == 0) return true;
    found.gradient->step = step;
    found.gradient->cost_error = 2 * step * *found.error;
    return true;
  });
}

}  // namespace

std::optional<Comparison> gtest_near(Lines& lines) {
  Comparison found{.framework = Framework::gtest};
  std::string_view operands;
  if (!lines.line.starts_with("The difference between ")) return std::nullopt;
  const std::size_t is = lines.line.rfind(" is ");
  if (is == std::string_view::npos || !scan(lines.line.substr(is), "^ is {},", &found.error)) return std::nullopt;
  operands = lines.line.substr(0, is);
  scan(lines.line, "which exceeds {}, where", &found.bound);
  std::vector<double> values;
  lines.read_on(1, [&](Lines& ahead) {
    double value = 0;
    return values.size() < 3 && scan(ahead.line, "evaluates to {}", &value) && (values.push_back(value), true);
  });
  if (values.size() == 3) found.bound = values[2];
  if (values.size() >= 2) found.pairs.push_back({values[0], values[1]});
  // Against a literal zero, the other side is already an error, and not a value with a size of its own.
  if (values.size() >= 2 && values[1] == 0 && scan(operands, "and {}$", &values[1]) &&
      has_any(operands, {" - ", "diff", "err"})) {
    found.pairs.clear();
    found.metric = Metric::figure;
  }
  read_caffe_objectives(lines, found);
  return found;
}

std::optional<Comparison> gtest_equality(Lines& lines) {
  std::vector<std::string_view> values;
  std::string_view value;
  if (lines.line == "Expected equality of these values:") {
    // Each side is its expression, and then its value unless that reads the same.
    bool valued = true;
    lines.read_on(1, [&](Lines& ahead) {
      if (scan(ahead.line, "^Which is: {}", &value) && !std::exchange(valued, true)) return values.back() = value, true;
      if (values.size() == 2) return false;
      valued = false;
      return values.push_back(ahead.line), true;
    });
  } else if (scan(lines.line, "^Expected: {}", &value) && has(lines.rest.substr(0, 300), "To be equal to: ")) {
    // GoogleTest 1.8.0.
    values = {value};
    lines.read_on(1, [&](Lines& ahead) {
      if (scan(ahead.line, "^Which is: {}", &value)) return values.back() = value, true;
      return scan(ahead.line, "^To be equal to: {}", &value) && (values.push_back(value), true);
    });
  } else if (lines.line.starts_with("Value of: ")) {
    Lines end = lines;
    end.read_on(1, [&](Lines& ahead) {
      if (scan(ahead.line, "^Which is: {}", &value) && !values.empty()) return values.front() = value, true;
      if (values.size() == 2 ||
          (!scan(ahead.line, "^Actual: {}", &value) && !scan(ahead.line, "^Expected: {}", &value)))
        return false;
      return values.insert(ahead.line.starts_with('E') ? values.begin() : values.end(), value), true;
    });
    if (values.size() == 2 && compare_printed(Framework::gtest, values[0], values[1])) lines = end;
  }
  return values.size() == 2 ? compare_printed(Framework::gtest, values[0], values[1]) : std::nullopt;
}

std::optional<Comparison> gtest_order(Lines& lines) {
  double left = 0;
  double right = 0;
  if (!lines.line.starts_with("Expected: (") || !scan(lines.line, "actual: {} vs {}", &left, &right))
    return std::nullopt;
  std::optional<Comparison> found;
  for (std::string_view relation : {") <= (", ") < (", ") >= (", ") > ("}) {
    if (!found && has(lines.line, relation))
      found = compare_order(Framework::gtest, left, trim(relation.substr(1, relation.size() - 2)), right);
  }
  if (!found) return found;
  lines.read_on(2, [&](Lines& ahead) { return scan(ahead.line, "|ref| = {}", &found->scale); });  // OpenCV
  return found;
}

// gMock's FloatNear and FloatEq, alone or on the elements of a container.
std::optional<Comparison> gmock_matcher(Lines& lines) {
  std::optional<double> bound;
  std::optional<Comparison> found;
  double expected = 0;
  double number = 0;
  if (!lines.line.starts_with("Expected: ") ||
      !has_any(lines.line, {"approximately", "elements where", "an almost-equal"}))
    return found;
  const bool single = scan(lines.line, "^Expected: is approximately {}", &expected);
  scan(lines.line, "error <= {})", &bound);
  lines.read_on(64, [&](Lines& ahead) {
    if (!bound) scan(ahead.line, "error <= {})", &bound);
    if (found || !ahead.line.starts_with("Actual: ")) return false;
    if (scan(ahead.line, "which is {} from {}", &number, &expected)) {
      found = compare_pair(Framework::gtest, expected, expected + number, bound);
      found->error = std::abs(number);

    } else if (single && scan(ahead.line, "^Actual: {}", &number)) {
      found = compare_pair(Framework::gtest, expected, number, bound);
    }
    return found.has_value();
  });
  return found;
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
