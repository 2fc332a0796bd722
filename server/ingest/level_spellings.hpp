#pragma once

#include <optional>
#include <string_view>

#include "storage/model/machine.hpp"

/// ISA levels as libraries spell them in logs.
namespace opflake::ingest {

/// The level that a value of an ISA switch caps to, such as AVX512_CORE_VNNI or SVE_256.
std::optional<Isa> level_of_cap(std::string_view value);

/// The level in oneDNN's verbose header, such as "Intel AVX-512 with Intel DL Boost".
std::optional<Isa> level_of_onednn_header(std::string_view value);

}  // namespace opflake::ingest
