#include "probes/spec/onednn_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "probes/spec/onednn/problem.hpp"
#include "probes/spec/words.hpp"
#include "storage/model/errors.hpp"

namespace opflake::spec {

std::optional<ConvertedLine> convert_onednn_line(std::string_view line) {
  constexpr std::size_t kLongestLine = 1 << 14;
  // Both kinds of line are ASCII, so anything else is part of the text around them.
  std::string plain(line.substr(0, kLongestLine));
  std::ranges::replace_if(plain, [](char letter) { return letter < ' ' || letter > '~'; }, ' ');
  plain.erase(0, plain.find_first_not_of(' '));
  std::optional<onednn::Problem> problem = onednn::read_verbose_line(plain);
  if (!problem) problem = onednn::read_benchdnn_line(plain);
  if (!problem) return std::nullopt;
  return onednn::to_case(*problem);
}

std::vector<ConvertedLine> convert_onednn_lines(std::string_view text) {
  std::vector<ConvertedLine> problems;
  std::set<std::string_view> executions;
  std::set<std::string> seen;
  for (std::string_view line : split(text, '\n')) {
    // A verbose log repeats its lines, all but a timestamp before this word and the duration at the end.
    if (const std::size_t start = line.find(",exec,"); start != std::string_view::npos) {
      if (!executions.insert(line.substr(start, line.rfind(',') - start)).second) continue;
    }
    std::optional<ConvertedLine> converted = convert_onednn_line(line);
    if (!converted) continue;
    if (!seen.insert(converted->opcase.empty() ? converted->notes.back() : converted->opcase).second) continue;
    if (problems.size() == kMostProblems)
      throw LimitError(fmt::format("the limit is {} distinct problems", kMostProblems));
    problems.push_back(std::move(*converted));
  }
  return problems;
}

}  // namespace opflake::spec
