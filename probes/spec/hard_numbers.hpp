#pragma once

#include <string>
#include <string_view>

namespace opflake::spec {

/// Past the closing quote of a JSON string whose text begins at `start`.
std::size_t end_of_string(std::string_view text, std::size_t start);

/// Python writes NaN and Infinity bare, and the JSON library can miss a long number's last bit, which matters in f64.
/// Both are put in quotes, for read_number.
std::string quote_hard_numbers(std::string_view text);

}  // namespace opflake::spec
