#pragma once

#include <string_view>

#include "storage/model/finding.hpp"
#include "storage/model/report.hpp"

namespace opflake::rerun {

/// Starts the line of JSON that `opflake rerun --record` adds to a failure's text.
constexpr std::string_view kRecordMark = "opflake-record: ";

/// Replaces what the text suggested about the harm with what the plugin measured in CI. Without a readable record in
/// every failed attempt, the finding is returned as it is. Pure.
Finding with_records(Finding own, const Failure& failure);

}  // namespace opflake::rerun
