#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "storage/model/failure_facts.hpp"
#include "storage/model/report.hpp"
#include "storage/model/run.hpp"
#include "storage/sqlite/db.hpp"

namespace opflake::app {

/// The tests of a report, on their way to being a run's rosters. The report must outlive this.
class ReportTests {
 public:
  explicit ReportTests(const Report& report);

  const std::vector<std::string_view>& names() const { return names_; }

  /// `numbers` are those of the names.
  void number(FailureFacts& facts, std::size_t failure, std::span<const TestNumber> numbers) const;
  RunTests save(store::Db& db, std::span<const TestNumber> numbers) const;

 private:
  const Report& report_;
  std::vector<std::string_view> names_;  // the failed tests, then their wrappers, the executed and the skipped
};

}  // namespace opflake::app
