#include "server/analysis/log/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "server/analysis/log/attempt.hpp"
#include "server/analysis/log/describe.hpp"
#include "server/analysis/log/next_step.hpp"

namespace opflake::analysis {
namespace {

// Which of a test's attempts speaks for it. One that printed nothing, such as an early retry, gives way to any other.
int gravity(const Finding& finding, const Evidence& evidence) {
  if (finding.verdict.severity == Severity::wrong_result) return 5;
  if (finding.verdict.severity == Severity::crash) return 4;
  if (finding.verdict.severity == Severity::rounding) return 2;
  if (finding.verdict.class_ == Class::infrastructure) return 1;
  const bool silent = evidence.comparisons.empty() && evidence.unmeasured.empty() && evidence.exception.empty() &&
                      !evidence.unfinished && !evidence.shortened && !evidence.sign;
  return silent ? 0 : 3;
}

// The class that the attempts' outcomes give stands before the one that the error's size gave.
void lead_with(Class cause, std::string summary, Verdict& verdict) {
  if (verdict.class_ == cause || verdict.class_ == Class::infrastructure)
    return verdict.evidence.push_back(std::move(summary));
  if (verdict.class_ != Class::inconclusive) verdict.also.insert(verdict.also.begin(), verdict.class_);
  verdict.class_ = cause;
  verdict.evidence.insert(verdict.evidence.begin(), std::exchange(verdict.summary, std::move(summary)));
}

void compare_attempts(const Failure& failure, Finding& finding) {
  const Attempt* pass = nullptr;
  bool varies = false;
  bool by_backend = true;
  bool by_isa = true;
  for (const Attempt& passed : failure.attempts) {
    if (!passed.passed) continue;
    for (const Attempt& failed : failure.attempts) {
      // Under the same settings, another program's pass says nothing of this failure.
      if (failed.passed || (passed.program != failed.program && same_settings(passed.machine, failed.machine)))
        continue;
      const Machine& a = passed.machine;
      const Machine& b = failed.machine;
      pass = &passed;
      varies |= same_settings(a, b);
      by_backend &= a.onednn != b.onednn || a.onednn_version != b.onednn_version;
      by_isa &= a.isa != b.isa || a.cap != b.cap || a.cpu != b.cpu;
    }
  }
  if (pass == nullptr) return;
  Verdict& verdict = finding.verdict;
  const std::string contrast = fmt::format("It fails with {} and passes with {}.", describe_machine(finding.machine),
                                           describe_machine(pass->machine));
  if (varies) {
    const auto passes = std::ranges::count_if(failure.attempts, &Attempt::passed);
    lead_with(Class::nondeterministic,
              fmt::format("It passed {} of {} attempts, with no change of settings that the log shows.", passes,
                          failure.attempts.size()),
              verdict);
    return;
  }
  if (by_backend) lead_with(Class::backend_dependent, contrast, verdict);
  if (by_isa || !by_backend) lead_with(Class::isa_dependent, contrast, verdict);
}

// Among equally grave attempts, the one with the greatest error speaks.
bool outweighs(const Finding& one, const Evidence& its_evidence, const Finding& other, const Evidence& other_evidence) {
  const int lead = gravity(one, its_evidence) - gravity(other, other_evidence);
  if (lead != 0) return lead > 0;
  return !other.error || (one.error && exceeds(one.error->value, other.error->value));
}

bool errors_differ(const Finding& one, const Finding& other) {
  return one.error && other.error && exceeds(distance(one.error->value, other.error->value), 0);
}

}  // namespace

Finding judge_log(const Failure& failure, std::span<const Evidence> evidence,
                  const std::optional<Surrogate>& surrogate) {
  Finding finding;
  const Evidence* deciding = nullptr;
  bool figures_vary = false;
  for (std::size_t i = 0; i < failure.attempts.size(); ++i) {
    if (failure.attempts[i].passed) continue;
    Finding candidate = judge_attempt(failure.test, failure.attempts[i], evidence[i], surrogate);
    if (deciding != nullptr) {
      const bool same_seed = !evidence[i].seed.empty() && evidence[i].seed == deciding->seed;
      figures_vary |=
          same_seed && same_settings(finding.machine, candidate.machine) && errors_differ(finding, candidate);
      if (!outweighs(candidate, evidence[i], finding, *deciding)) continue;
    }
    finding = std::move(candidate);
    deciding = &evidence[i];
  }
  finding.test = failure.test;
  if (deciding == nullptr) {
    finding.verdict.summary = "No attempt of this test failed.";
    return finding;
  }
  finding.signature = signature_of(finding, *deciding);
  compare_attempts(failure, finding);
  if (figures_vary)
    lead_with(Class::nondeterministic, "Its error changes from run to run on one seed.", finding.verdict);
  if (deciding->repeats)
    lead_with(Class::nondeterministic,
              fmt::format("The same computation passed {} times in a loop before it failed.", *deciding->repeats),
              finding.verdict);
  if (finding.verdict.class_ == Class::nondeterministic) finding.verdict.source = "unknown";
  if (finding.verdict.class_ != Class::infrastructure)
    finding.verdict.next_step = rerun_command(failure.test, *deciding);
  return finding;
}

}  // namespace opflake::analysis
