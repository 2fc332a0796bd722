#pragma once

#include "storage/model/trace.hpp"

namespace opflake::trace {

/// What a repair did to the failed comparison, least first.
enum class Effect { none, worsens, changes, shrinks, removes };

struct Blame {
  const Suspect* suspect = nullptr;
  const Recheck* repaired = nullptr;  // of that suspect, or of all at once where none is enough alone
  Effect effect = Effect::none;
};

/// `traced` is the run that the repair is held against.
Effect effect_of(const std::optional<Recheck>& repaired, const Recheck& traced);

/// Sound ops in PyTorch's own samples stay under this, and most under 2. Kernels with known faults are above 50.
constexpr double kFaultyFloors = 8;

/// Of the suspects that are at fault and reach the failed comparison, the one that best explains it.
Blame blame_in(const Trace& trace);

/// Whether an op beyond its floor reaches the comparison, whatever else explains the failure.
bool has_erring_op(const Trace& trace);

/// Whether the trace shows the failure to be the roundings of sound ops, none of which amplifies them.
bool has_only_sound_ops(const Trace& trace);

}  // namespace opflake::trace
