#pragma once

#include <optional>
#include <vector>

#include "storage/model/page.hpp"
#include "storage/model/quarantine.hpp"

namespace opflake::store {

class Db;

Id add_quarantine(Db& db, Id project, const Quarantine& quarantine);

/// Nothing if the project has no such quarantine, or it was lifted before.
std::optional<Quarantine> lift_quarantine(Db& db, Id project, Id id);

/// Newest first; with `in_force_at`, only those in force then.
Page<Quarantine> list_quarantines(Db& db, Id project, std::optional<Time> in_force_at, const Paging& paging);

}  // namespace opflake::store
