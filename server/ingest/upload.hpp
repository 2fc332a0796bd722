#pragma once

#include <string>
#include <string_view>

#include "storage/model/report.hpp"

namespace opflake::ingest {

/// In an archive: the console output of the same execution as the reports beside it.
constexpr std::string_view kConsoleFile = "opflake-console.log";

/// Reads a report, log or op case, alone, compressed or in an archive; the format is found from the content.
/// What `stated` knows of the machine fills in what the file does not say. Every string in the result is valid UTF-8.
/// `status` is the runner's exit status; one that no failure accounts for becomes a failure of the job.
/// Throws InputError naming the cause, or LimitError.
Report read_upload(std::string bytes, const Machine& stated = {}, std::optional<int> status = {});

}  // namespace opflake::ingest
