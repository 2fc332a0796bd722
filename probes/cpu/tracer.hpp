#pragma once

#include "probes/cpu/profile.hpp"

namespace opflake::cpu {

/// How CPUID comes to fault: the kernel disables it, or each such instruction is overwritten as it is mapped.
enum class Trap { faulting, patching };

/// Starts a tracer that answers CPUID for this process from its next exec on, and for all that it starts; no other
/// process is ever traced. The tracer stands aside, neither parent nor child, so the process keeps its id, signals and
/// exit status, and it stays until the last descendant ends. Call with one thread. Throws std::system_error.
void start_tracer(const Profile& profile, Trap trap);

/// Asks the tracer that this process already has, if any, to use another profile from the next exec on.
/// False without one.
bool hand_to_tracer(const Profile& profile);

}  // namespace opflake::cpu
