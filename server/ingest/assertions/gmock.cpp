// gMock's matchers of nearness and equality, stock or custom, on a number or on the elements of a container.

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>

#include "server/ingest/assertions/formats.hpp"

namespace opflake::ingest {
namespace {

/// What a matcher's description asks for.
struct MatcherTarget {
  std::string value;  // as printed
  std::optional<double> bound;
};

// A custom matcher describes itself by its name and parameters: "is near (want: 1.25, tol: 1e-05)".
void read_matcher_parameters(std::string_view description, MatcherTarget& wanted) {
  if (!description.ends_with(')')) return;
  std::string_view parameters = description.substr(description.rfind('(') + 1);
  parameters.remove_suffix(1);
  while (!parameters.empty()) {
    std::string_view name;
    std::string_view value;
    if (!scan(take_until(parameters, ','), "^{}: {}", &name, &value)) continue;
    if (has_any(name, {"tol", "eps", "err", "delta", "thresh", "margin"})) {
      scan(value, "^{}", &wanted.bound);
    } else if (wanted.value.empty()) {
      wanted.value = value;
    }
  }
}

MatcherTarget read_wanted(std::string_view description) {
  MatcherTarget wanted;
  for (const std::string_view lead : {"corresponding value in ", "is approximately ", "is equal to ", "equals "}) {
    if (wanted.value.empty()) wanted.value = before(after(description, lead), " (");
  }
  if (!scan(description, "error <= {})", &wanted.bound)) read_matcher_parameters(description, wanted);
  return wanted;
}

// ElementsAre describes each element on a line of its own.
MatcherTarget read_wanted_elements(Lines& lines) {
  MatcherTarget all{.value = "{"};
  const auto add = [&](std::string_view description) {
    const MatcherTarget one = read_wanted(description);
    all.value.append(one.value.empty() ? "?" : one.value) += ' ';
    all.bound = std::max(all.bound, one.bound);
  };
  if (has(lines.line, "has 1 element that")) add(lines.line);
  lines.read_on(1, [&](Lines& ahead) {
    if (!ahead.line.starts_with("element #")) return false;
    add(ahead.line);
    return true;
  });
  all.value += '}';
  return all;
}

// gMock explains only the first element that fails, and prints only the first 32 of a container.
void add_first_failure(Comparison& found, double expected, double difference) {
  PrintedTensor& left = found.expected;
  PrintedTensor& right = found.actual;
  const std::size_t shown = std::min(left.values.size(), right.values.size());
  if (!left.complete || !right.complete) {
    left.values.resize(shown);
    right.values.resize(shown);
    left.values.push_back(expected);
    right.values.push_back(expected + difference);
    left.complete = right.complete = false;
    return;
  }
  found.pairs.push_back({expected, expected + difference});
  found.error = std::abs(difference);
  constexpr double kLastDigit = 1.01e-5;  // of the six that are printed
  for (std::size_t i = 0; i < shown; ++i) {
    const double gap = distance(left.values[i], right.values[i]);
    if (gap > kLastDigit * std::abs(left.values[i]) && gap > *found.error) found.error = gap;
  }
}

}  // namespace

std::optional<Comparison> gmock_matcher(Lines& lines) {
  std::string_view description = lines.line;
  if (!skip(description, "Expected: ") || has_any(description, {"n't ", "not "})) return std::nullopt;
  const bool elements = description.starts_with("has ") && has_any(description, {"elements where", "element that"});
  const auto says = [&](std::string_view word) { return boost::icontains(description, word, std::locale::classic()); };
  if (!elements && std::ranges::none_of(std::array{"approx", "equal", "near", "close", "within"}, says))
    return std::nullopt;
  const MatcherTarget wanted = elements ? read_wanted_elements(lines) : read_wanted(description);

  std::string_view actual;
  lines.read_on(1, [&](Lines& ahead) { return actual.empty() && scan(ahead.line, "^Actual: {}", &actual); });
  const bool container = actual.starts_with('{');
  auto found =
      compare_printed(Framework::gtest, wanted.value, container ? actual : before(before(actual, " (of"), ","));
  double expected = 0;
  double difference = 0;
  if (scan(actual, "which is {} from {}", &difference, &expected)) {
    if (found && !container) {
      found = compare_pair(Framework::gtest, expected, expected + difference);
      found->error = std::abs(difference);
    } else {
      if (!found) found = Comparison{.framework = Framework::gtest};
      add_first_failure(*found, expected, difference);
    }
  }
  if (!found) return found;
  found->bound = wanted.bound;
  found->integers &= !wanted.bound && !says("approx") && !says("almost");
  return found;
}

}  // namespace opflake::ingest
