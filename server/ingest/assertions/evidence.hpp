#pragma once

#include <string_view>

#include "storage/model/evidence.hpp"
#include "storage/model/report.hpp"

namespace opflake::ingest {

/// What a failed attempt's cleaned text, and its test's name, say of the failure.
Evidence read_evidence(std::string_view test, const Attempt& attempt);

}  // namespace opflake::ingest
