#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace opflake {

template <class... Words>
constexpr auto name_list(Words... words) {
  return std::array<std::string_view, sizeof...(Words)>{words...};
}

/// An enum whose public names are listed, in order, by an overload of `names_of` beside it.
template <class Enum>
concept Named = requires(Enum value) { names_of(value); };

template <Named Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

template <Named Enum>
constexpr auto all_of() {
  std::array<Enum, names_of(Enum{}).size()> values{};
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}

template <Named Enum>
constexpr std::optional<Enum> parse_name(std::string_view name) {
  for (Enum value : all_of<Enum>()) {
    if (name_of(value) == name) return value;
  }
  return std::nullopt;
}

/// "a, b, c", for a message that says what is allowed.
template <Named Enum>
std::string listed_names() {
  std::string list;
  for (std::string_view name : names_of(Enum{})) list.append(list.empty() ? "" : ", ").append(name);
  return list;
}

}  // namespace opflake
