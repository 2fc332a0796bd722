#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "probes/spec/case.hpp"

namespace opflake::spec {

/// A small, seeded case of the op on made-up inputs: the same bytes for the same arguments, or nothing for an op or
/// type that cannot be replayed. `shape` is the failed output's, or empty; it is cut down where it is large.
std::optional<std::string> surrogate_case(std::string_view op, Dtype dtype, const Shape& shape = {});

/// A distribution like real data's, inside the op's domain: integers over their full range.
Tensor made_up_input(std::string_view op, std::string_view input, Dtype dtype, Shape shape);

}  // namespace opflake::spec
