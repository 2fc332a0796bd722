#pragma once

#include <optional>
#include <unordered_map>

#include "server/app/snapshot.hpp"

namespace opflake::app {

/// What filters and counts go by. It must be what the failure's finding shows.
struct Label {
  Class class_ = Class::inconclusive;
  Severity severity = Severity::unknown;

  bool operator==(const Label&) const = default;
};

Label label_of(const FailureFacts& failure, const std::optional<analysis::HistoryVerdict>& history);

/// Of each failure that the history has observed, as if each were judged at its own place.
std::unordered_map<Id, Label> labels_in_window(const TestHistory& history,
                                               const std::optional<analysis::HistoryVerdict>& overall);

}  // namespace opflake::app
