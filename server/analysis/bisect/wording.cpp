#include "server/analysis/bisect/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace opflake::bisect {
namespace {

constexpr std::size_t kMostListed = 5;

// Rounded down, and never 100%.
std::string percent(double chance) { return fmt::format("{:.1f}%", std::min(std::floor(chance * 1000), 999.0) / 10); }

std::string failed_in(const HitCounts& seen) {
  return fmt::format("failed {} of {} run{}", seen.hits, seen.runs(), seen.runs() == 1 ? "" : "s");
}

std::string place_of(const Symptom& symptom) {
  const Conditions& cell = symptom.first.conditions;
  std::string place = cell.cpu == "host" ? "on this machine's own CPU" : "as " + cell.cpu;
  if (!cell.onednn) place += ", without oneDNN";
  if (cell.threads != 0) place += fmt::format(", with {} thread{}", cell.threads, cell.threads == 1 ? "" : "s");
  if (symptom.follows_seed) place += fmt::format(", on seed {}", cell.seed);
  if (symptom.follows_seed && cell.hash_seed != 0) place += fmt::format(" and hash seed {}", cell.hash_seed);
  return place;
}

std::string summary_of(const StepLog& step_log, const BisectionFacts& found) {
  const CommitGraph& graph = step_log.graph();
  const SearchResult& search = found.search;
  if (const std::optional<int> culprit = search.culprit()) {
    const GitCommit& commit = graph.at(*culprit);
    return fmt::format("{} {:.12} \"{}\", with {} confidence.",
                       found.symptom ? "The first bad commit is" : "No test fails, but the error jumped at",
                       commit.hash, commit.subject, percent(search.confidence));
  }
  if (!search.suspects.empty()) {
    const char* reason = step_log.is_spent() ? "The limit of runs was reached" : "Some commits cannot be tested";
    return fmt::format("{}. The first bad commit is one of {}, from {:.12} to {:.12}, with {} confidence.", reason,
                       search.suspects.size(), graph.at(search.suspects.front()).hash,
                       graph.at(search.suspects.back()).hash, percent(search.confidence));
  }
  if (found.symptom) return "No commit in the range is to blame: the test fails about as often before it.";
  if (step_log.skipped.contains(graph.bad())) return "The bad commit cannot be tested.";
  if (step_log.log().empty()) return "The test is missing or skipped at the bad commit.";
  return fmt::format("No test failed at the bad commit, in {} runs across CPUs, threads and seeds.", step_log.runs());
}

void add_counts(const StepLog& step_log, const SearchResult& search, std::vector<std::string>& evidence) {
  const CommitGraph& graph = step_log.graph();
  const auto at = [&](std::string_view role, int commit) {
    if (step_log.without_test.contains(commit)) {
      evidence.push_back(fmt::format("At {} {:.12} the test does not exist yet.", role, graph.at(commit).hash));
    } else if (search.seen[commit].runs() > 0) {
      evidence.push_back(
          fmt::format("At {} {:.12} it {}.", role, graph.at(commit).hash, failed_in(search.seen[commit])));
    }
  };
  const std::optional<int> culprit = search.culprit();
  if (!culprit) {
    at("the bad commit", graph.bad());
    return at("the good commit", graph.good());
  }
  at("commit", *culprit);
  for (const int parent : graph.parents(*culprit)) at("its parent", parent);
  const std::vector<bool> has_it = graph.descendants(*culprit);
  HitCounts with, without;
  for (int commit = 0; commit < graph.size(); ++commit) {
    if (!step_log.without_test.contains(commit)) (has_it[commit] ? with : without) += search.seen[commit];
  }
  if (without.runs() > 0)
    evidence.push_back(fmt::format("In all it {} with that commit, and {} of {} without.", failed_in(with),
                                   without.hits, without.runs()));
}

void add_skipped(const StepLog& step_log, const SearchResult& search, Conclusion& conclusion) {
  std::vector<int> commits;
  for (const auto& [commit, why] : step_log.skipped) {
    commits.push_back(commit);
    conclusion.skipped.push_back(step_log.graph().at(commit).hash);
  }
  std::ranges::stable_partition(commits,
                                [&](int commit) { return std::ranges::binary_search(search.suspects, commit); });
  commits.resize(std::min(commits.size(), kMostListed));
  for (const int commit : commits) {
    // Only where it stands in the way of an answer is the whole log wanted.
    const std::string& why = step_log.skipped.at(commit);
    const bool whole = !search.culprit() && commit == commits.front();
    conclusion.evidence.push_back(fmt::format("Commit {:.12} was skipped: {}", step_log.graph().at(commit).hash,
                                              whole ? why : why.substr(0, why.find('\n'))));
  }
}

}  // namespace

Conclusion conclude(const StepLog& step_log, const BisectionFacts& found) {
  const CommitGraph& graph = step_log.graph();
  Conclusion conclusion{.confidence = found.search.suspects.empty() ? 0 : found.search.confidence,
                        .ran_out = !found.search.culprit() && step_log.is_spent(),
                        .test = found.test,
                        .error_jump = found.jump,
                        .runs = step_log.runs(),
                        .commits_tested = step_log.commits_visited(),
                        .summary = summary_of(step_log, found)};
  for (const int commit : found.search.suspects) conclusion.suspects.push_back(graph.at(commit));
  if (const std::optional<int> culprit = found.search.culprit()) {
    conclusion.first_bad_commit = graph.at(*culprit).hash;
    conclusion.subject = graph.at(*culprit).subject;
  }
  std::vector<std::string>& evidence = conclusion.evidence;
  if (const std::optional<Symptom>& symptom = found.symptom) {
    conclusion.cell = symptom->first.conditions;
    evidence.push_back(fmt::format("{} fails {}, so the search was made there.", found.test, place_of(*symptom)));
    add_counts(step_log, found.search, evidence);
    if (const std::vector<std::string>& others = symptom->other_tests; !others.empty()) {
      evidence.push_back(fmt::format("Other tests fail at the bad commit too, such as {}.", others.front()));
    }
  }
  if (const std::optional<ErrorJump>& jump = found.jump) {
    evidence.push_back(fmt::format(
        "The error of {} rose from {:.3g} to {:.3g}{} at {:.12} \"{}\"{}.", found.test, jump->before, jump->after,
        jump->of_bound ? " times its bound" : "", jump->commit, jump->subject,
        found.symptom && jump->commit != conclusion.first_bad_commit ? ", while the test still passed" : ""));
  }
  add_skipped(step_log, found.search, conclusion);
  return conclusion;
}

}  // namespace opflake::bisect
