#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/model/failure_facts.hpp"
#include "storage/model/time.hpp"

namespace opflake::store {

class Db;

struct Bisection {
  Id id = 0;
  TestNumber number = 0;
  std::string test;
  std::string good;
  std::string bad;
  std::optional<Id> step_job;
  int setbacks = 0;
  Time due;
  std::optional<std::string> conclusion;  // JSON
};

/// Does nothing if the project has `most_open` open ones, or one of the same test and commits.
void add_bisection(Db& db, Id project, const Bisection& bisection, int most_open);
void update_bisection(Db& db, const Bisection& bisection);

std::optional<Bisection> oldest_open_bisection(Db& db, Id project);
/// Newest first, like the next.
std::vector<Bisection> bisections_of_test(Db& db, Id project, TestNumber test);
/// The concluded ones that came before it and have the same bad commit.
std::vector<Bisection> earlier_bisections_like(Db& db, Id project, const Bisection& bisection);

}  // namespace opflake::store
