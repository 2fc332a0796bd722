#include "server/analysis/rerun/fold.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "server/analysis/verdict/decide.hpp"

namespace opflake::rerun {
namespace {

bool is_same_code(const JobResult& result, std::string_view failing_commit) {
  constexpr std::size_t kShortestCommit = 7;
  return !result.dirty && failing_commit.size() >= kShortestCommit &&
         boost::istarts_with(result.commit, failing_commit);
}

std::string code_of(const JobResult& result) {
  if (result.commit.empty()) return "an unknown commit";
  return fmt::format("commit {:.12}{}", result.commit, result.dirty ? " with local changes" : "");
}

// Why the rerun's harmless failure may not be the one that CI saw; empty if it is.
std::string_view doubt_about_rounding(const Finding& own, const JobResult& result) {
  if (result.protocol != kProtocol) return "it was measured by another version of opflake";
  if (own.verdict.severity >= Severity::crash) return "CI's failure was of another kind";
  const std::optional<double>& envelope = result.finding->envelope;
  if (!own.error || own.error->metric != "absolute" || !envelope)
    return "CI's report gives no absolute error to compare with the measured floor";
  return std::abs(own.error->value) <= *envelope ? "" : "CI's error is greater than the measured noise";
}

}  // namespace

Finding with_rerun(Finding own, JobResult result, std::string_view failing_commit) {
  const auto noted = [&](std::string sentence) {
    own.verdict.evidence.push_back(std::move(sentence));
    return own;
  };
  if (!result.finding) return noted(fmt::format("The test could not be rerun: {}.", result.problem));

  Finding& rerun = *result.finding;
  const Verdict& found = rerun.verdict;
  const std::string code = code_of(result);
  if (!is_same_code(result, failing_commit)) {
    return noted(fmt::format("A rerun of {}, which may not be the code that failed, was {}: {}", code,
                             name_of(found.class_), found.summary));
  }
  own.cells = rerun.cells;
  own.cells_from = Basis::test_rerun;
  for (Cell& cell : own.cells) {
    if (!result.host.empty())
      cell.host = cell.host == "host" ? result.host : fmt::format("{} as {}", result.host, cell.host);
  }
  own.experiments = rerun.experiments;
  own.reproducer = rerun.reproducer;
  if (found.class_ == Class::stable) return noted(fmt::format("A rerun of {} did not fail. {}", code, found.summary));
  if (found.class_ == Class::infrastructure || found.class_ == Class::inconclusive) {
    return noted(fmt::format("A rerun of {} was {}: {}", code, name_of(found.class_), found.summary));
  }
  if (const std::string_view doubt = doubt_about_rounding(own, result);
      found.severity == Severity::rounding && !doubt.empty()) {
    return noted(
        fmt::format("A rerun of {} failed by rounding alone ({}), but {}.", code, name_of(found.class_), doubt));
  }

  analysis::Claims claims = analysis::claims_of(own.verdict);
  std::ranges::move(analysis::claims_of(found), std::back_inserter(claims));
  own.verdict.evidence = found.evidence;
  own.verdict.next_step = found.next_step;
  own.advice = rerun.advice;
  analysis::decide_into(own, claims);
  if (!own.error) own.error = rerun.error;
  if (!rerun.pattern.empty()) own.pattern = rerun.pattern;
  if (rerun.tensors) own.tensors = std::move(rerun.tensors);
  own.envelope = rerun.envelope;
  return noted(fmt::format("The test was rerun at {}.", code));
}

}  // namespace opflake::rerun
