#include "server/analysis/trace/claims.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "server/analysis/trace/blame.hpp"

namespace opflake::trace {
namespace {

using analysis::Shows;

// A race that only reorders a sum stays within a few floors. Past this it loses updates.
constexpr double kLostUpdateFloors = 4 * kFaultyFloors;

bool is_readable(const Trace& trace) { return trace.version == kVersion; }

std::string named(const Culprit& call) {
  const std::string_view file = std::string_view(call.file).substr(call.file.rfind('/') + 1);
  if (call.op == kNumpy) return fmt::format("The expression at {}:{}", file, call.line);
  return file.empty() ? call.op : fmt::format("{} at {}:{}", call.op, file, call.line);
}

// To two digits, as in "2,100".
std::string roughly(double ratio) {
  if (ratio >= 1e9) return fmt::format("{:.0e}", ratio);
  const double unit = std::pow(10, std::max(0.0, std::floor(std::log10(ratio)) - 1));
  return fmt::to_string(fmt::group_digits(std::llround(std::round(ratio / unit) * unit)));
}

std::string fault_of(const Culprit& call) {
  const std::string digits = fmt::format("{:.1f} digits", std::log10(call.floors));
  switch (call.fault) {
    case OpFault::own_error:
      if (!std::isfinite(call.floors)) return "is not finite where its exact result is, or the reverse";
      return fmt::format("errs {} times as much as a sound kernel may on the same inputs", roughly(call.floors));
    case OpFault::cancellation:
      return fmt::format("cancels, and loses {} that the problem does not",
                         std::isfinite(call.floors) ? digits : "every digit");
    case OpFault::overflow:
      return "is not finite, where the same ops in float64 are";
    case OpFault::underflow:
      return "gives values that are too small for its type, and later ops need their lost digits";
    case OpFault::mismatch:
      return fmt::format("differs from {}, where the test computes the same from the same inputs", call.twin);
    case OpFault::narrowing:
      return "rounds to a coarser type than the test compares in";
    case OpFault::race:
      return "gives other bits each time on equal inputs";
  }
  return {};
}

std::string outcome_of(const Blame& blame, const Trace& trace) {
  if (!blame.repaired || trace.traced->held) return {};  // a race that passed by chance had nothing to repair
  const bool alone = blame.suspect->repaired && blame.repaired == &*blame.suspect->repaired;
  const std::string repair = blame.suspect->call.fault == OpFault::mismatch
                                 ? "With that result in place of its own"
                                 : fmt::format("With {} computed in float64", alone ? "its result" : "every faulty op");
  const std::optional<double> before = trace.traced->error, after = blame.repaired->error;
  const std::string errors =
      before && after ? fmt::format(": the error goes from {:.3g} to {:.3g}", *before, *after) : "";
  return fmt::format("{}, the comparison {}{}.", repair, blame.repaired->held ? "holds" : "still fails", errors);
}

std::optional<Shows> harm_shown(const Blame& blame, const Trace& trace) {
  const Culprit& call = blame.suspect->call;
  switch (call.fault) {
    case OpFault::own_error:
      return blame.effect >= Effect::shrinks ? Shows::faulty_op : Shows::doubt;
    case OpFault::cancellation: {
      // Where the comparison only just holds, the rest of the problem loses as much as this op.
      Recheck by_error = *blame.repaired;
      by_error.held &= !by_error.error;
      return effect_of(by_error, *trace.traced) >= Effect::shrinks ? Shows::faulty_op : Shows::cancelling_op;
    }
    case OpFault::overflow:
    case OpFault::underflow:
      return Shows::faulty_op;
    case OpFault::race:
      return call.floors > kLostUpdateFloors && blame.effect >= Effect::shrinks ? std::optional(Shows::faulty_op)
                                                                                : std::nullopt;
    case OpFault::mismatch:   // its floor is not known
    case OpFault::narrowing:  // a model may mean to
      break;
  }
  return std::nullopt;
}

// A line of NumPy code is not repaired, so it only says where, once something else has shown a fault.
const Culprit* numpy_line_in(const Trace& trace) {
  const auto is_line = [](const Suspect& suspect) { return suspect.call.op == kNumpy; };
  const auto found = std::ranges::find_if(trace.suspects, is_line);
  return found != trace.suspects.end() && found->call.floors > kFaultyFloors ? &found->call : nullptr;
}

std::vector<std::string> limits_of(const Trace& trace, bool has_culprit) {
  std::vector<std::string> limits{trace.problem};
  if (trace.compiled)
    limits.emplace_back("torch.compile hides its kernels from a trace, which runs that code uncompiled.");
  if (has_culprit || !trace.traced) return limits;
  if (trace.traced->held) {
    const bool changed = trace.untraced && !trace.untraced->held;
    limits.emplace_back(changed ? "Tracing changes the outcome: the test passes when it is traced, so no op is named."
                                : "It did not fail again when it was traced, so no op is named.");
  } else if (trace.ops == 0) {
    limits.emplace_back("No op is named, since the test computes in float64 or integers alone.");
  } else if (trace.widened) {
    const bool stays = effect_of(trace.widened, *trace.traced) < Effect::shrinks;
    limits.push_back(fmt::format("None of its {} traced ops is at fault{}.", trace.ops,
                                 stays ? ", and the failure stays with all of them in float64" : ""));
  }
  if (!trace.unchecked.empty())
    limits.push_back(
        fmt::format("These ops have no float64 form, so they were not checked: {}.", fmt::join(trace.unchecked, ", ")));
  return limits;
}

}  // namespace

analysis::Claims claims_of(const Trace& trace, int failure) {
  if (!is_readable(trace)) return {};
  if (has_only_sound_ops(trace)) return {{Shows::sound_ops, Basis::test_rerun, {}, failure}};
  const Blame blame = blame_in(trace);
  if (!blame.suspect) return {};
  const Culprit& call = blame.suspect->call;
  const std::string sentence = fmt::format("{} {}.", named(call), fault_of(call));
  analysis::Claims claims;
  if (const auto harm = harm_shown(blame, trace)) claims.push_back({*harm, Basis::test_rerun, sentence, failure});
  if (call.fault == OpFault::race) claims.push_back({Shows::varies, Basis::test_rerun, sentence, failure, "threads"});
  if (has_erring_op(trace)) claims.push_back({Shows::doubt, Basis::test_rerun, {}, failure});
  return claims;
}

void show_traces(const std::vector<const Trace*>& traces, Finding& finding) {
  const auto weight = [](const Trace* trace) {
    const Blame blame = blame_in(*trace);
    return std::tuple(is_readable(*trace), blame.suspect != nullptr, blame.effect, numpy_line_in(*trace) != nullptr,
                      trace->traced && !trace->traced->held);
  };
  if (traces.empty()) return;
  const Trace& trace = **std::ranges::max_element(traces, {}, weight);
  if (!is_readable(trace)) return;

  Verdict& verdict = finding.verdict;
  const auto say = [&](std::string fact) {
    if (!fact.empty() && fact != verdict.summary && std::ranges::count(verdict.evidence, fact) == 0)
      verdict.evidence.push_back(std::move(fact));
  };
  const Blame blame = blame_in(trace);
  const Culprit* call = blame.suspect ? &blame.suspect->call : numpy_line_in(trace);
  if (call && call->fault == OpFault::mismatch && verdict.severity != Severity::wrong_result) call = nullptr;
  if (call && (!verdict.cleared || call->fault == OpFault::race)) {
    finding.culprit = *call;
    finding.culprit->confirmed = blame.effect == Effect::removes;
    say(fmt::format("{} {}.", named(*call), fault_of(*call)));
    if (blame.suspect) say(outcome_of(blame, trace));
  }
  finding.trace = trace.series;
  for (std::string& limit : limits_of(trace, call != nullptr)) say(std::move(limit));
}

}  // namespace opflake::trace
