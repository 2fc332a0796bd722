#pragma once

#include <cstdio>
#include <span>

#include "storage/json/codec.hpp"
#include "storage/model/finding.hpp"
#include "storage/model/report.hpp"

namespace opflake::cli {

/// Test names and log text do not reach the terminal as control sequences.
void print_line(std::string line, std::FILE* stream = stdout);

void print_finding(const Finding& finding);

json::object findings_json(const Counts& counts, std::span<const Finding> findings,
                           std::span<const RejectedFile> rejected = {});

/// Writes findings to standard output: for people, or as one JSON object.
void print_findings(const Counts& counts, std::span<const Finding> findings, bool as_json,
                    std::span<const RejectedFile> rejected = {});

}  // namespace opflake::cli
