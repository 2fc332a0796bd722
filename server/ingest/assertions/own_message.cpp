// Messages that tests and custom matchers write themselves: "max diff: 0.25, tolerance = 1e-5", or "(1.5 != 1.25)".

#include <re2/re2.h>

#include "server/ingest/assertions/formats.hpp"

namespace opflake::ingest {
namespace {

// In `pattern`, # captures a number and ~ is what may stand between a label and its number.
RE2 with_numbers(std::string pattern) {
  RE2::GlobalReplace(&pattern, "#", R"(([-+]?(?:\\d+(?:\\.\\d*)?(?:e[-+]?\\d+)?|nan\\b|inf\\b)))");
  RE2::GlobalReplace(&pattern, "~", "(?: is| of| ?[:=])? *");
  return {"(?i)" + pattern, RE2::Latin1};
}

std::optional<Comparison> read_inequality(std::string_view message) {
  static const RE2 unequal = with_numbers(R"((?:^|[ (])# != #(?: \+/- #)?(?:$|[ ),;]|\. ))");
  std::string left;
  std::string right;
  std::string bound;
  if (!RE2::PartialMatch(message, unequal, &left, &right, &bound)) return std::nullopt;
  auto found = compare_printed(Framework::generic, right, left);
  if (!found || found->integers) return std::nullopt;  // sizes and counts
  scan(bound, "^{}", &found->bound);
  return found;
}

std::optional<Comparison> read_labelled_error(std::string_view message) {
  static const RE2 error_label = with_numbers(R"((rel\w*[ _])?(?:diff(?:erence)?|err(?:or)?)~#)");
  static const RE2 bound_label = with_numbers(R"((?:[^r]tol(?:erance)?|thresh(?:old)?|limit|bound|exceeds| >=?)~#)");
  static const RE2 values = with_numbers(R"((?:^|[ (])# vs\.? #)");
  std::string relative;
  double error = 0;
  double bound = 0;
  re2::StringPiece rest = message;
  if (!RE2::FindAndConsume(&rest, error_label, &relative, &error)) return std::nullopt;
  // The bound usually follows, and a word such as "tolerance" before the error may lead some other number.
  if (!RE2::PartialMatch(rest, bound_label, &bound) && !RE2::PartialMatch(message, bound_label, &bound))
    return std::nullopt;
  // Figures that meet their bound are not why it failed.
  if (std::abs(error) <= bound) return std::nullopt;
  Comparison found{
      .metric = relative.empty() ? Metric::figure : Metric::relative, .error = std::abs(error), .bound = bound};
  if (ElementPair pair; RE2::PartialMatch(message, values, &pair.expected, &pair.actual)) {
    found.pairs.push_back(pair);
    if (relative.empty()) found.metric = Metric::absolute;
  }
  return found;
}

}  // namespace

std::optional<Comparison> own_message(Lines& lines) {
  const std::string_view message = lines.line.substr(lines.exception_type().size(), 1024);
  const auto found = read_labelled_error(message);
  return found ? found : read_inequality(message);
}

}  // namespace opflake::ingest
