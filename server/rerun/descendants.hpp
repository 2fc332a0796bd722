#pragma once

#include <sys/types.h>

#include <cstdint>

/// The processes below one that opflake started. They stay below it, even in a session of their own, as long as it
/// adopts orphans.
namespace opflake::rerun {

void adopt_orphans();

/// Collects those that have ended, but not a Child, which waits for its own.
void reap_orphans();

void kill_descendants(pid_t root);

/// With pages that several of them share counted once.
std::int64_t memory_kb_of_tree(pid_t root);

}  // namespace opflake::rerun
