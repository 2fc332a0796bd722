#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/ingest/report_builder.hpp"

namespace opflake::ingest {

/// Reads a console log, which it cleans in place. Empty if the log has no trace of a test or of a failed job.
/// `program` names a failure outside any test, where the log is known to be one program's output.
/// `succeeded`: the command exited with status 0, so what merely looks like a failure is none.
std::optional<FileReport> read_console(std::string& text, std::string_view program = {}, bool succeeded = false);

/// What Bazel exits with when it built everything and tests failed.
constexpr int kBazelFailureStatus = 3;

}  // namespace opflake::ingest
