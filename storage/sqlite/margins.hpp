#pragma once

#include <map>
#include <optional>

#include "storage/sqlite/catalog.hpp"

namespace opflake::store {

/// In place of any that the run had.
void set_margins(Db& db, Id run, const std::map<TestNumber, double>& margins);

std::optional<double> margin_of(Db& db, Id run, TestNumber test);

}  // namespace opflake::store
