#include "server/assess/captured.hpp"

#include <fmt/ranges.h>

#include <map>
#include <ranges>
#include <unordered_map>

#include "server/analysis/replay/judge.hpp"
#include "server/analysis/verdict/decide.hpp"

namespace opflake {
namespace {

constexpr std::size_t kMostJoinedCases = 128;  // they are replayed as one job

// Whether each failed attempt names as many of the cases as it had failed assertions.
bool covers_every_assertion(const Failure& failure, std::span<const Replay* const> replays) {
  return std::ranges::all_of(failure.attempts, [&](const Attempt& attempt) {
    std::map<std::string_view, int> named;
    for (const Replay* replay : replays) {
      const std::optional<FailedAssertion>& assertion = replay->assertion;
      if (assertion && attempt.text.find("opflake-case: " + assertion->id) != std::string::npos)
        named[assertion->id] = assertion->of;
    }
    const auto is_all = [&](const auto& one) { return one.second == std::ssize(named); };
    return attempt.passed || (!named.empty() && std::ranges::all_of(named, is_all));
  });
}

auto harm_of(const Finding& finding) {
  const double excess = finding.error && finding.error->bound ? finding.error->value / *finding.error->bound : 0;
  return std::tuple(finding.verdict.severity, !finding.verdict.cleared, excess);
}

// The cases are the failed assertions themselves, so what the text suggests of their size no longer counts.
void judge_by_cases(Finding& own, const std::vector<Finding>& replayed, const Finding& worst) {
  analysis::Claims claims = analysis::causes_of(own.verdict);
  if (own.verdict.severity == Severity::crash) claims = analysis::claims_of(own.verdict);
  for (int i = 0; i < std::ssize(replayed); ++i) {
    analysis::Claims more = analysis::claims_of(replayed[i].verdict, i + 1);
    for (analysis::Claim& claim : more) {
      if (&replayed[i] != &worst) claim.sentence.clear();
    }
    std::ranges::move(more, std::back_inserter(claims));
  }
  own.verdict = worst.verdict;
  own.error = worst.error;
  own.advice = worst.advice;
  own.pattern = worst.pattern;
  own.envelope = worst.envelope;
  own.tensors = worst.tensors;
  analysis::decide_into(own, claims);
}

// A case is only a part of the test, so it can show a wrong result and what that follows, but it excuses nothing.
void add_what_case_shows(Finding& own, const Finding& replayed) {
  Verdict& verdict = own.verdict;
  if (replayed.verdict.severity == Severity::wrong_result) {
    analysis::Claims claims = analysis::claims_of(verdict);
    std::ranges::move(analysis::claims_of(replayed.verdict), std::back_inserter(claims));
    analysis::decide_into(own, claims);
    std::erase(verdict.evidence, replayed.verdict.summary);
  }
  if (verdict.summary != replayed.verdict.summary)
    verdict.evidence.push_back("Its captured op, replayed: " + replayed.verdict.summary);
  std::ranges::copy(replayed.verdict.evidence, std::back_inserter(verdict.evidence));
}

}  // namespace

void join_captured_cases(Report& report) {
  std::unordered_map<std::string_view, std::vector<Failure*>> cases;
  for (Failure& failure : report.failures) {
    if (!failure.opcase.empty()) cases[failure.test].push_back(&failure);
  }
  if (cases.empty()) return;
  for (Failure& failure : report.failures) {
    const auto found = failure.attempts.empty() || !failure.captured.empty() ? cases.end() : cases.find(failure.test);
    if (found == cases.end()) continue;
    std::vector<std::string> texts;
    for (Failure* one : found->second | std::views::take(kMostJoinedCases))
      texts.push_back(std::exchange(one->opcase, {}));
    failure.captured = texts.size() == 1 ? std::move(texts[0]) : fmt::format("[{}]", fmt::join(texts, ","));
    cases.erase(found);
  }
  const auto was_joined = [](const Failure& failure) { return failure.attempts.empty() && failure.opcase.empty(); };
  report.counts.total -= static_cast<std::int64_t>(std::erase_if(report.failures, was_joined));
}

Finding with_captured(Finding own, const Failure& failure, const Replay& replay) {
  std::vector<const Replay*> replays{&replay};
  for (const Replay& further : replay.further) replays.push_back(&further);
  std::vector<Finding> replayed;
  replayed.reserve(replays.size());
  for (const Replay* one : replays) replayed.push_back(analysis::judge_replay(*one));
  Finding& worst = *std::ranges::max_element(replayed, {}, harm_of);

  if (covers_every_assertion(failure, replays)) {
    judge_by_cases(own, replayed, worst);
  } else {
    add_what_case_shows(own, worst);
    if (replay.assertion && worst.verdict.cleared)
      own.verdict.evidence.emplace_back("Something else in the test failed and left no op case, so it is not cleared.");
  }
  if (replays.size() > 1) {
    own.verdict.evidence.push_back(fmt::format(
        "The test left {} op cases, of which rounding explains {}. The most harmful is shown.", replays.size(),
        std::ranges::count_if(replayed, [](const Finding& one) { return one.verdict.cleared; })));
  }
  own.cells = std::move(worst.cells);
  own.cells_from = worst.cells_from;
  own.experiments = std::move(worst.experiments);
  own.opcase = std::move(worst.opcase);
  own.reproducer = std::move(worst.reproducer);
  own.op = std::move(worst.op);
  if (!own.tensors) own.tensors = std::move(worst.tensors);
  return own;
}

}  // namespace opflake
