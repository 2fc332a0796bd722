#pragma once

#include <cctype>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "storage/model/errors.hpp"
#include "storage/model/names.hpp"

/// Words that people type.
namespace opflake {

/// Letters and digits alone, in lower case, so that "AVX512_VNNI" and "avx512-vnni" are alike.
inline std::string folded(std::string_view name) {
  std::string plain;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter)) plain += static_cast<char>(std::tolower(letter));
  }
  return plain;
}

/// Nothing for an empty word. Throws InputError, which names `what` and its choices.
template <Named Enum>
std::optional<Enum> typed_name(std::string_view what, std::string_view word) {
  if (word.empty()) return std::nullopt;
  for (const Enum value : all_of<Enum>()) {
    if (folded(name_of(value)) == folded(word)) return value;
  }
  throw InputError(std::string(what) + " takes " + listed_names<Enum>() + ", not \"" + std::string(word.substr(0, 60)) +
                   '"');
}

/// Nothing unless all of the text is one number that the type holds.
template <class Number = std::int64_t>
std::optional<Number> whole_number(std::string_view text, int base = 10) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace opflake
