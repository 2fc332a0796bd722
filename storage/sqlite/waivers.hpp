#pragma once

#include <optional>
#include <vector>

#include "storage/model/variant.hpp"

/// What admins have said that the gate need not expect.
namespace opflake::store {

class Db;

Id add_retirement(Db& db, Id project, const Retirement& retirement);

/// Nothing if the project has no such retirement.
std::optional<Retirement> remove_retirement(Db& db, Id project, Id id);

/// Newest first.
std::vector<Retirement> all_retirements(Db& db, Id project);

void add_acceptance(Db& db, Id project, const Acceptance& acceptance);
std::vector<Acceptance> all_acceptances(Db& db, Id project);

}  // namespace opflake::store
