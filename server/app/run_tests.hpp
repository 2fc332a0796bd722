#pragma once

#include <vector>

#include "storage/model/failure_facts.hpp"
#include "storage/model/report.hpp"
#include "storage/model/run.hpp"
#include "storage/sqlite/catalog.hpp"
#include "storage/sqlite/db.hpp"

namespace opflake::app {

/// The tests of a report, by their numbers in the project.
struct NumberedTests {
  std::vector<TestNumber> failed;    // of each failure
  std::vector<TestNumber> reported;  // likewise, under the name that it has when it passes: its wrapper's, or its own
  std::vector<TestNumber> passed;
  std::vector<TestNumber> skipped;
};

/// Adds the names that are new to the catalog.
NumberedTests number_tests(store::Db& db, store::Catalog& catalog, const Report& report);

RunTests save_rosters(store::Db& db, const Report& report, const NumberedTests& numbered);

}  // namespace opflake::app
