#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/name_sequence.hpp"
#include "storage/model/roster.hpp"
#include "storage/model/run.hpp"

namespace opflake::store {

class Db;

/// A project's test names and their numbers, held in memory: looking up 100,000 names in SQLite would cost more than
/// the rest of their upload. It only ever mirrors committed rows, and any thread may use it.
class Catalog {
 public:
  static constexpr std::size_t kMostTests = 5'000'000;

  explicit Catalog(Id project);
  ~Catalog();

  /// Loads the names that were stored since the last call.
  void catch_up(Db& db);

  /// The number of each name, storing the new ones with their secrets masked. Call it once in a write transaction.
  std::vector<std::vector<TestNumber>> number_all(Db& db, std::initializer_list<const NameSequence*> lists);

  std::optional<TestNumber> find(std::string_view name) const;
  std::string name(TestNumber test) const;
  std::size_t size() const;

  /// The tests whose names hold `part`, in either letter case.
  Roster search(std::string_view part) const;

  /// The tests of the module or class that has this test's name.
  Roster tests_within(TestNumber group) const;

 private:
  struct Index;

  Id project_;
  std::unique_ptr<Index> index_;
};

/// Nothing if they are many: a scan then fills a page sooner than looking each one up.
std::optional<std::vector<TestNumber>> members_if_few(const Roster& tests);

}  // namespace opflake::store
