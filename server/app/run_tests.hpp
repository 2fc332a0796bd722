#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "storage/model/report.hpp"
#include "storage/model/run.hpp"
#include "storage/sqlite/db.hpp"

namespace opflake::app {

/// The tests of a report, on their way to being a run's rosters. The report must outlive this.
class ReportTests {
 public:
  explicit ReportTests(const Report& report);

  /// Failures come first, so that their numbers are at their own positions.
  const std::vector<std::string_view>& names() const { return names_; }

  /// `numbers` are those of the names.
  RunTests save(store::Db& db, std::span<const TestNumber> numbers) const;

 private:
  const Report& report_;
  std::vector<std::string_view> names_;  // the executed ones, once for each program; then the skipped ones
};

}  // namespace opflake::app
