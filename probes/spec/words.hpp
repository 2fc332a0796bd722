#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "storage/model/words.hpp"

namespace opflake::spec {

/// Empty pieces are kept.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The pieces between spaces.
std::vector<std::string_view> words_of(std::string_view text);

/// What stands before and after the first separator; without one, the whole and nothing.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator);

/// Throws InputError unless the whole text is a number.
double number_in(std::string_view text);

}  // namespace opflake::spec
