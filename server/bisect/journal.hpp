#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/model/bisection.hpp"

namespace opflake::bisect {

/// The steps that a bisection has taken, with their results: all that it needs to resume. Its text has a line for each.
class Journal {
 public:
  /// A line that was cut short is left out.
  explicit Journal(std::string_view text);

  std::optional<BisectStepResult> result_of(const BisectStep& step) const;
  std::size_t size() const { return entries_.size(); }

  static std::string line_of(const BisectStep& step, const BisectStepResult& result);

  struct RecordedStep {
    BisectStep step;
    BisectStepResult result;
  };

 private:
  std::vector<RecordedStep> entries_;
};

}  // namespace opflake::bisect
