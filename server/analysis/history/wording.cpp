#include "server/analysis/history/wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "server/analysis/verdict/level_words.hpp"

namespace opflake::analysis::history {
namespace {

std::string setup_place(const Setup& setup) {
  const Machine& machine = setup.machine;
  std::string place = setup.job.empty() ? "" : fmt::format("in job {} ", setup.job);
  if (!machine.cpu.empty()) return place + "on " + machine.cpu;
  return place + (machine.isa ? fmt::format("at {}", title_of(*machine.isa)) : "on an unnamed machine");
}

std::string share(Tally tally) { return fmt::format("{} of {}", tally.failures, tally.total()); }

}  // namespace

std::string commit_name(const Timeline& timeline, int commit) { return commit_name(timeline.commits[commit].sha); }

std::string commit_name(const std::string& sha) {
  if (sha.empty()) return "a run that named no commit";
  const bool hash = sha.size() >= 40 && sha.find_first_not_of("0123456789abcdef") == std::string::npos;
  return "commit " + (hash ? sha.substr(0, 12) : sha);
}

std::string where(const SetupGroup& group) {
  std::vector<std::string> parts;
  if (group.levels) parts.push_back(level_range(group.levels->first, group.levels->second));
  if (group.family) parts.push_back(fmt::format("on {}", name_of(*group.family)));
  if (!group.vendor.empty()) parts.push_back(fmt::format("on {} CPUs", group.vendor));
  if (group.onednn) parts.emplace_back(*group.onednn ? "with oneDNN" : "without oneDNN");
  if (!group.cpu.empty()) parts.push_back(fmt::format("on {}", group.cpu));
  if (!group.job.empty()) parts.push_back(fmt::format("in job {}", group.job));
  return fmt::to_string(fmt::join(parts, " "));
}

std::string where(const Timeline& timeline, const Sides& sides) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> places;
  for (std::size_t i = 0; i < sides.size() && places.size() < kMostNamed; ++i) {
    if (sides[i] == Side::inside) places.push_back(setup_place(timeline.setups[i]));
  }
  const std::size_t others = std::ranges::count(sides, Side::inside) - places.size();
  if (others > 0) places.push_back(fmt::format("on {} more", others));
  return fmt::to_string(fmt::join(places, " and "));
}

std::string rate_fact(const FailureRate& rate) {
  return fmt::format("In CI it failed {} of {} attempts: {:.3g}% (95% interval {:.3g}% to {:.3g}%).", rate.failures,
                     rate.attempts, 100.0 * rate.failures / rate.attempts, 100 * rate.low, 100 * rate.high);
}

std::string flip_fact(const Timeline& timeline, const SetupOutcome& latest, std::ptrdiff_t flips) {
  const Setup& setup = timeline.setups[latest.setup];
  const bool unnamed = setup.machine.cpu.empty() && !setup.machine.isa;
  return fmt::format("It both failed and passed at {} {}{}.{}", commit_name(timeline, latest.commit),
                     setup_place(setup), flips > 1 ? fmt::format(", the latest of {} such cases", flips) : "",
                     unnamed ? " The runs did not state their CPU, so the machines may have differed." : "");
}

std::string trend_fact(const Trend& trend) {
  return fmt::format("On one setup its error has {} from {:.3g} to {:.3g} times the bound.",
                     trend.later > trend.earlier ? "grown" : "fallen", trend.earlier, trend.later);
}

void add_facts(std::vector<std::string>& evidence, const Timeline& timeline, const Cause& cause) {
  evidence.push_back(fmt::format("First attempts failed in {} runs {}, and in {} elsewhere (exact test: p {}).",
                                 share(cause.first_attempts.inside), where(cause.group),
                                 share(cause.first_attempts.outside),
                                 cause.chance < 1e-12 ? "< 1e-12" : fmt::format("= {:.2g}", cause.chance)));
  if (!cause.proven) {
    evidence.push_back(
        fmt::format("With {} tests in the project, this may still be chance. More runs would tell.", timeline.tests));
    return;
  }
  if (cause.uncontradicted) evidence.emplace_back("While it was failing, every run fitted that pattern.");
  std::vector<std::string_view> factors;
  factors.reserve(cause.confounded.size());
  for (SetupFactor factor : cause.confounded) factors.push_back(name_of(factor));
  if (factors.empty()) return;
  evidence.push_back(fmt::format("The cause could also be {}, which the two groups of runs never had in common.",
                                 fmt::join(factors, " or ")));
}

void add_facts(std::vector<std::string>& evidence, const Timeline& timeline, const RateChange& change) {
  evidence.push_back(fmt::format("It failed {} attempts before {}, and {} from there on.",
                                 share(change.before.attempts), commit_name(timeline, change.after.begin),
                                 share(change.after.attempts)));
  if (change.suspects.size() > 1) {
    evidence.push_back(fmt::format("The first bad commit is one of the {} from {} to {}.", change.suspects.size(),
                                   commit_name(timeline, change.suspects.front()),
                                   commit_name(timeline, change.suspects.back())));
  }
  if (change.new_setups) {
    evidence.emplace_back(
        "The machines or jobs changed at the same time, so CI's runs cannot tell the commit apart from them: run an "
        "earlier commit on a setup that fails.");
  }
  if (change.after.end != Period::kOpen) {
    evidence.push_back(fmt::format("That ended at {}.", commit_name(timeline, change.after.end)));
  }
}

}  // namespace opflake::analysis::history
