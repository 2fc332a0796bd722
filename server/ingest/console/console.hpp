#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/ingest/results.hpp"

namespace opflake::ingest {

/// Reads a console log, which it cleans in place. Empty if the log has no trace of a test or of a failed job.
/// `program` names a failure outside any test, where the log is known to be one program's output.
std::optional<Report> read_console(std::string& text, std::string_view program = {});

/// How ctest's progress line words a status from its closing list or its XML, such as "SEGFAULT".
std::string ctest_ending(std::string_view status);

}  // namespace opflake::ingest
