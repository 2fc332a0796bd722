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
  ConvertedLine converted;
  try {
    converted.opcase = onednn::to_case(*problem, converted.op);
  } catch (const InputError& error) {
    problem->notes.push_back(fmt::format("The {:.40} {:.80} cannot be replayed: {}.", problem->primitive,
                                         problem->descriptor, error.what()));
    converted.op = canonical_op(converted.op).value_or("");
  }
  converted.notes = std::move(problem->notes);
  return converted;
}

std::vector<ConvertedLine> convert_onednn_lines(std::string_view text) {
  std::vector<ConvertedLine> problems;
  std::set<std::string_view> lines;
  std::set<std::string> seen;
  for (std::string_view line : split(text, '\n')) {
    // A verbose log repeats its lines, all but the time at their end.
    if (const std::size_t marker = line.find("_verbose,"); marker != std::string_view::npos) {
      if (!lines.insert(line.substr(marker, line.rfind(',') - marker)).second) continue;
    }
    std::optional<ConvertedLine> converted = convert_onednn_line(line);
    if (!converted || !seen.insert(converted->opcase.empty() ? converted->notes.back() : converted->opcase).second)
      continue;
    if (problems.size() == kMostProblems)
      throw LimitError(fmt::format("the limit is {} distinct problems", kMostProblems));
    problems.push_back(std::move(*converted));
  }
  return problems;
}

}  // namespace opflake::spec
