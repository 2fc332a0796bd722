#include "server/ci/collect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/assess/assess.hpp"
#include "server/ingest/machine.hpp"
#include "server/ingest/report_builder.hpp"
#include "server/ingest/upload.hpp"

namespace opflake::ci {
namespace {

// Nothing, with a note, for a file that is absent or too large.
std::optional<std::string> fetch_file(const Api& api, const Artifact& file, std::vector<std::string>& notes) try {
  std::optional<std::string> bytes = api.download(file.path);
  if (!bytes) notes.push_back(file.name + ": it does not exist, or has expired");
  return bytes;
} catch (const LimitError& error) {
  notes.push_back(fmt::format("{}: {}", file.name, error.what()));
  return std::nullopt;
}

// Jobs keep much else than reports. What cannot be read hides no failure: the job's own result still tells of that.
std::optional<Report> read_artifacts(const Api& api, const CiJob& job, std::vector<std::string>& notes) {
  ingest::ReportBuilder results;
  for (const Artifact& artifact : job.artifacts) {
    std::optional<std::string> bytes = fetch_file(api, artifact, notes);
    if (!bytes) continue;
    try {
      Report report = ingest::read_upload(artifact.convert ? artifact.convert(*bytes) : std::move(*bytes));
      std::erase_if(report.rejected, [&](const RejectedFile& file) {
        // In a job that failed, broken XML may be the report that said why. It stays rejected, which blocks the gate.
        if (!job.failure.empty() && file.file.ends_with(".xml")) return false;
        notes.push_back(fmt::format("{}/{}: {}", artifact.name, file.file, file.reason));
        return true;
      });
      results.merge(std::move(report));
    } catch (const InputError& error) {
      notes.push_back(fmt::format("{}: {}", artifact.name, error.what()));
    }
  }
  return results.empty() ? std::nullopt : std::optional(results.finish());
}

Report read_log(std::string log) {
  const Machine machine = ingest::read_machine(log);
  try {
    return ingest::read_upload(std::move(log));
  } catch (const InputError&) {
    return {.machine = machine};
  }
}

bool ended_failing(const Failure& failure) { return !failure.attempts.empty() && !failure.attempts.back().passed; }

bool says_nothing(const Failure& failure) {
  const Verdict verdict = assess(failure).finding.verdict;
  return verdict.class_ == Class::inconclusive && verdict.severity == Severity::unknown;
}

void drop_failures(Report& report, auto unwanted) {
  std::erase_if(report.failures, [&](const Failure& failure) {
    if (!unwanted(failure)) return false;
    --report.counts.total;
    if (ended_failing(failure)) --report.counts.failed;
    return true;
  });
}

// The failures of a log alone, without its passes.
Report only_failures(Report log) {
  const auto failed = std::ranges::count_if(log.failures, ended_failing);
  return {.counts = {.total = std::ssize(log.failures), .failed = failed}, .failures = std::move(log.failures)};
}

// What stopped the job from outside, worded as a runner's log would have it, so that it is judged like one. Empty for a
// job that failed by itself.
std::string_view interruption_of(const CiJob& job) {
  constexpr std::string_view kTimeout = "The job has exceeded the maximum execution time.";
  constexpr std::string_view kLost = "The runner has lost communication with the server.";
  constexpr std::string_view kCanceled = "The operation was canceled.";
  constexpr std::pair<std::string_view, std::string_view> kMeanings[] = {
      {"timed_out", kTimeout}, {"timeout", kTimeout}, {"runner_system", kLost},
      {"expired", kLost},      {"cancel", kCanceled}, {"ABORTED", kCanceled}};
  for (const auto& [word, meaning] : kMeanings) {
    if (job.failure.find(word) != std::string::npos) return meaning;
  }
  return "";
}

}  // namespace

Collected Collector::collect(const CiJob& job) {
  Collected collected;
  std::optional<Report> reported = read_artifacts(api_, job, collected.notes);
  if (!job.log.empty()) {
    Report log = read_log(fetch_log(job, collected.notes));
    collected.report = join(job, std::move(reported), std::move(log));
  } else if (reported) {
    has_unowned_reports_ = true;
    for (const Failure& failure : reported->failures) unowned_failures_.add(failure.test);
    collected.report = std::move(reported);
  }
  return collected;
}

// A lost log hides no failure, since the job's own result tells of that.
std::string Collector::fetch_log(const CiJob& job, std::vector<std::string>& notes) const try {
  return fetch_file(api_, {"the log", job.log}, notes).value_or("");
} catch (const NotInStore& error) {
  if (waits_for_logs_ && interruption_of(job).empty()) throw;
  notes.push_back(fmt::format("the log: {}", error.what()));
  return "";
}

std::optional<Report> Collector::join(const CiJob& job, std::optional<Report> reported, Report log) const {
  const bool passes_reported = reported || has_unowned_reports_;
  const bool failure_reported = reported && reported->counts.failed > 0;
  TestNames known = unowned_failures_;
  ingest::ReportBuilder results;
  if (reported) {
    for (const Failure& failure : reported->failures) known.add(failure.test);
    results.merge(std::move(*reported));
  }

  drop_failures(log, [&](const Failure& failure) {
    return failure.test == kJob && (job.failure.empty() || (failure_reported && says_nothing(failure)));
  });
  const bool explained = failure_reported || log.counts.failed > 0;
  drop_failures(log, [&](const Failure& failure) { return failure.test != kJob && known.has(failure.test); });
  const Machine machine = log.machine;
  results.merge(passes_reported ? only_failures(std::move(log)) : std::move(log));

  // The tests that an interrupted job did report say nothing of the rest.
  const std::string_view interruption = interruption_of(job);
  if (!job.failure.empty() && !results.knows(kJob) && (!explained || !interruption.empty())) {
    const std::string_view cause =
        interruption.empty() ? "Neither its reports nor its log name a failed test." : interruption;
    results.add(std::string(kJob), ingest::RunnerResult::failed,
                fmt::format("CI says that the job ended as \"{}\". {}", job.failure, cause));
  }
  return results.empty() ? std::nullopt : std::optional(results.finish(machine));
}

}  // namespace opflake::ci
