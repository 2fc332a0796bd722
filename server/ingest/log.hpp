#pragma once

#include <optional>
#include <string>

#include "server/ingest/archive.hpp"
#include "server/ingest/file_report.hpp"

namespace opflake::ingest {

/// Like read_console(), but it also reads the XML and JSON reports that are printed in the log.
std::optional<FileReport> read_log(std::string& text, UnpackBudget& budget, bool succeeded = false);

}  // namespace opflake::ingest
