#pragma once

#include <string_view>

#include "storage/model/evidence.hpp"

namespace opflake::ingest {

/// What a failed attempt's cleaned text, and its test's name, say of the failure.
Evidence read_evidence(std::string_view test, std::string_view text);

}  // namespace opflake::ingest
