#include "server/analysis/trace/blame.hpp"

#include <algorithm>
#include <cmath>

namespace opflake::trace {
namespace {

// Another order of the same roundings changes the greatest error by less than this factor.
constexpr double kTellingChange = 3;
// In models without a cancellation, no op amplifies by more than about 2.
constexpr double kMostSoundAmplification = 8;

bool is_at_fault(const Suspect& suspect, Effect effect) {
  const Culprit& call = suspect.call;
  switch (call.fault) {
    case OpFault::race:
      return true;
    case OpFault::own_error:
      return call.floors > kFaultyFloors && effect > Effect::none;
    case OpFault::cancellation:
    case OpFault::overflow:
    case OpFault::underflow:
    case OpFault::mismatch:
      return call.floors > kFaultyFloors && effect >= Effect::shrinks;
    case OpFault::narrowing:
      return effect >= Effect::shrinks;
  }
  return false;
}

double error_left(const Blame& blame) {
  const std::optional<double> error = blame.repaired ? blame.repaired->error : std::nullopt;
  return error && std::isfinite(*error) ? *error : INFINITY;
}

}  // namespace

Effect effect_of(const std::optional<Recheck>& repaired, const Recheck& traced) {
  if (!repaired) return Effect::changes;  // nothing shows that it does not reach the comparison
  if (repaired->held) return Effect::removes;
  if (!repaired->bits.empty() && repaired->bits == traced.bits) return Effect::none;
  if (!repaired->error || !traced.error) return Effect::changes;
  if (std::isfinite(*repaired->error) && !(*repaired->error * kTellingChange > *traced.error)) return Effect::shrinks;
  return *repaired->error > *traced.error * kTellingChange ? Effect::worsens : Effect::changes;
}

Blame blame_in(const Trace& trace) {
  if (!trace.traced) return {};
  Blame best;
  for (const Suspect& suspect : trace.suspects) {
    const Blame blame{&suspect, suspect.repaired ? &*suspect.repaired : nullptr,
                      effect_of(suspect.repaired, *trace.traced)};
    // A race may pass by chance. Any other repair shows nothing in a run that passes without it.
    const bool is_race = suspect.call.fault == OpFault::race;
    if ((trace.traced->held && !is_race) || !is_at_fault(suspect, blame.effect)) continue;
    // Races come in the order of the test, and the first is the cause of those after it.
    const bool leaves_less = !is_race && blame.effect == best.effect && error_left(blame) < error_left(best);
    if (!best.suspect || blame.effect > best.effect || leaves_less) best = blame;
  }
  if (best.suspect && best.suspect->call.fault == OpFault::own_error && trace.together) {
    const Effect effect = effect_of(trace.together, *trace.traced);
    if (effect >= Effect::shrinks && effect > best.effect) return {best.suspect, &*trace.together, effect};
  }
  return best;
}

bool has_erring_op(const Trace& trace) {
  return trace.traced && !trace.traced->held && std::ranges::any_of(trace.suspects, [&](const Suspect& suspect) {
           return suspect.call.fault == OpFault::own_error &&
                  is_at_fault(suspect, effect_of(suspect.repaired, *trace.traced));
         });
}

bool has_only_sound_ops(const Trace& trace) {
  const bool is_whole = trace.problem.empty() && !trace.compiled && trace.ops > 0;
  if (!is_whole || !trace.traced || trace.traced->held || !trace.widened || blame_in(trace).suspect) return false;
  // The repair of a cancellation may change nothing because the digits were lost before its formula.
  const auto is_beside_the_comparison = [&](const TracePoint& point) {
    return std::ranges::any_of(trace.suspects, [&](const Suspect& suspect) {
      return suspect.call.op == point.op && suspect.call.line == point.line && suspect.call.floors > kFaultyFloors &&
             effect_of(suspect.repaired, *trace.traced) == Effect::none;
    });
  };
  const auto is_sound = [&](const TracePoint& point) {
    return (point.floors <= kFaultyFloors && point.amplification <= kMostSoundAmplification) ||
           is_beside_the_comparison(point);
  };
  return std::ranges::all_of(trace.series, is_sound) && effect_of(trace.widened, *trace.traced) >= Effect::shrinks;
}

}  // namespace opflake::trace
