#include "server/bisect/journal.hpp"

#include <algorithm>

#include "server/checkout/git.hpp"
#include "storage/json/bisection.hpp"

namespace opflake::bisect {

BOOST_DESCRIBE_STRUCT(Journal::RecordedStep, (), (step, result))

Journal::Journal(std::string_view text) {
  for (const std::string& line : checkout::split_at(text, '\n')) {
    try {
      entries_.push_back(json::from_text<RecordedStep>(line));
    } catch (const InputError&) {
      continue;
    }
  }
}

std::optional<BisectStepResult> Journal::result_of(const BisectStep& step) const {
  const auto found = std::ranges::find(entries_, step, &RecordedStep::step);
  return found == entries_.end() ? std::nullopt : std::optional(found->result);
}

// The line's end comes first, to close a line that was cut short.
std::string Journal::line_of(const BisectStep& step, const BisectStepResult& result) {
  return '\n' + json::to_text(RecordedStep{step, result});
}

}  // namespace opflake::bisect
