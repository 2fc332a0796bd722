#include "server/analysis/log/judge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/analysis/log/attempt.hpp"
#include "server/analysis/log/describe.hpp"
#include "server/analysis/log/next_step.hpp"
#include "server/analysis/verdict/decide.hpp"

namespace opflake::analysis {
namespace {

Claim varies(std::string sentence) {
  return {.shows = Shows::varies, .sentence = std::move(sentence), .source = "unknown"};
}

// What sets the attempts that passed apart from those that failed.
void compare_attempts(const Failure& failure, const Machine& failing, Claims& claims) {
  const Attempt* pass = nullptr;
  bool by_backend = true;
  bool by_isa = true;
  for (const Attempt& passed : failure.attempts) {
    for (const Attempt& failed : failure.attempts) {
      const Machine& a = passed.machine;
      const Machine& b = failed.machine;
      // Under the same settings, another program's pass says nothing of this failure.
      if (!passed.passed || failed.passed || (passed.program != failed.program && same_settings(a, b))) continue;
      if (same_settings(a, b)) {
        return claims.push_back(
            varies(fmt::format("It passed {} of {} attempts, with no change of settings that the log shows.",
                               std::ranges::count_if(failure.attempts, &Attempt::passed), failure.attempts.size())));
      }
      pass = &passed;
      by_backend &= a.onednn != b.onednn || a.onednn_version != b.onednn_version;
      by_isa &= a.isa != b.isa || a.cap != b.cap || a.cpu != b.cpu;
    }
  }
  if (pass == nullptr) return;
  const std::string contrast =
      fmt::format("It fails with {} and passes with {}.", describe_machine(failing), describe_machine(pass->machine));
  if (by_backend) claims.push_back({.shows = Shows::follows_backend, .sentence = contrast});
  if (by_isa || !by_backend) claims.push_back({.shows = Shows::follows_isa, .sentence = contrast});
}

// What one attempt's own text shows of the cause.
void read_causes(const Evidence& evidence, const Attempt& attempt, Claims& claims) {
  const Machine& machine = attempt.machine;
  const auto claim = [&](Shows shows, std::string_view lead, const std::string& fact) {
    if (!fact.empty()) claims.push_back({.shows = shows, .sentence = fmt::format("{} {}", lead, fact)});
  };
  if (evidence.sign && evidence.sign->stop == Stop::illegal_instruction)
    claim(Shows::follows_isa, "The program ran an instruction that this CPU",
          machine.cpu.empty() ? "does not have." : fmt::format("({}) does not have.", describe_machine(machine)));
  if (evidence.comparisons.empty())
    claim(Shows::follows_isa, "The library has no kernel for this op on this CPU:", evidence.no_kernel);
  if (const auto& sibling = attempt.sibling) {
    claim(sibling->by_isa ? Shows::follows_isa : Shows::follows_backend,
          sibling->by_isa ? "The same test passed for another ISA:" : "The same test passed for another backend:",
          sibling->test);
  }
  claim(Shows::follows_backend, "The library's own check finds oneDNN at odds with its fallback:", evidence.self_check);
  if (evidence.repeats)
    claims.push_back(
        varies(fmt::format("The same computation passed {} times in a loop before it failed.", *evidence.repeats)));
}

// The gravest attempt speaks, and of equals the one with the greatest error. One that printed nothing, such as an early
// retry, gives way to any other.
bool outweighs(const JudgedAttempt& one, const JudgedAttempt& other) {
  const auto weight = [](const JudgedAttempt& attempt) { return attempt.silent ? 0 : gravity(attempt.harm); };
  if (weight(one) != weight(other)) return weight(one) > weight(other);
  return !other.finding.error || (one.finding.error && exceeds(one.finding.error->value, other.finding.error->value));
}

bool errors_differ(const Finding& one, const Finding& other) {
  return same_settings(one.machine, other.machine) && one.error && other.error &&
         exceeds(distance(one.error->value, other.error->value), 0);
}

}  // namespace

Finding judge_log(const Failure& failure, std::span<const Evidence> evidence,
                  const std::optional<Surrogate>& surrogate) {
  JudgedAttempt worst{.harm = {.sentence = "No attempt of this test failed."}};
  const Evidence* deciding = nullptr;
  Claims claims;
  for (std::size_t i = 0; i < failure.attempts.size(); ++i) {
    if (failure.attempts[i].passed) continue;
    JudgedAttempt judged = judge_attempt(failure.test, failure.attempts[i], evidence[i], surrogate);
    read_causes(evidence[i], failure.attempts[i], claims);
    if (deciding != nullptr && !deciding->seed.empty() && evidence[i].seed == deciding->seed &&
        errors_differ(worst.finding, judged.finding))
      claims.push_back(varies("Its error changes from run to run on one seed."));
    if (deciding == nullptr || outweighs(judged, worst))
      std::tie(worst, deciding) = std::pair(std::move(judged), &evidence[i]);
  }
  Finding finding = std::move(worst.finding);
  finding.test = failure.test;
  claims.push_back(std::move(worst.harm));
  compare_attempts(failure, finding.machine, claims);
  decide_into(finding, claims);
  if (deciding == nullptr) return finding;
  finding.signature = signature_of(finding, *deciding);
  if (finding.verdict.class_ != Class::infrastructure)
    finding.verdict.next_step = rerun_command(failure.test, *deciding);
  return finding;
}

}  // namespace opflake::analysis
