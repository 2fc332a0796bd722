#pragma once

#include <optional>
#include <string_view>

#include "storage/model/evidence.hpp"

namespace opflake::ingest {

/// The narrowest dtype that the words of a name or a line give, but f64 before f32.
std::optional<Dtype> dtype_in(std::string_view text);

/// The op and how its error grows, from a test's name or a call.
void read_op(std::string_view text, Evidence& evidence);

}  // namespace opflake::ingest
