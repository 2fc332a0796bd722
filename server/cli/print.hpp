#pragma once

#include <span>

#include "storage/model/finding.hpp"
#include "storage/model/report.hpp"

namespace opflake::cli {

/// Writes findings to standard output: for people, or as one JSON object.
void print_findings(const Counts& counts, std::span<const Finding> findings, bool as_json,
                    std::span<const RejectedFile> rejected = {});

}  // namespace opflake::cli
