#pragma once

#include <string>
#include <string_view>

namespace opflake::spec {

/// Python writes NaN and Infinity bare, and the JSON library can miss a long number's last bit, which matters in f64.
/// Both are put in quotes, for read_number.
std::string quote_hard_numbers(std::string_view text);

}  // namespace opflake::spec
