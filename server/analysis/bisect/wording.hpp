#pragma once

#include <optional>

#include "server/analysis/bisect/search.hpp"
#include "server/analysis/bisect/survey.hpp"

namespace opflake::bisect {

/// All that a bisection established.
struct BisectionFacts {
  std::optional<Symptom> symptom;  // none if no test failed at the bad commit
  std::string test;
  SearchResult search;  // for the failure, or without one for the rise of the error
  std::optional<ErrorJump> jump;
};

Conclusion conclude(const StepLog& step_log, const BisectionFacts& found);

}  // namespace opflake::bisect
