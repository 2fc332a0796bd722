#pragma once

#include <boost/describe.hpp>
#include <boost/json.hpp>
#include <boost/mp11/algorithm.hpp>

#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>

#include "storage/model/errors.hpp"
#include "storage/model/names.hpp"

/// JSON for any record that BOOST_DESCRIBE_STRUCT describes. Unlike Boost.JSON's own mapping, it keeps non-finite
/// numbers (as "nan", "inf" and "-inf"), uses the enums' public names, and leaves absent members at their defaults,
/// so that records stored by an earlier release still load. A member named `class_` has the key "class".
namespace opflake::json {

using boost::json::array;
using boost::json::object;
using boost::json::value;

/// Throws InputError, naming `what`.
value parse(std::string_view text, std::string_view what = "the text");
std::string print(const value& json);

value encode_number(double number);
double decode_number(const value& json);
[[noreturn]] void refuse(const value& json, std::string_view wanted);
[[noreturn]] void refuse_member(std::string_view key, const InputError& cause);
void refuse_unknown_keys(const value& given, const value& understood, const std::string& path = "");

template <class T>
concept Described = boost::describe::has_describe_members<T>::value;

template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;

template <Described T, class Visitor>
void for_each_member(Visitor visit) {
  using Members = boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;
  boost::mp11::mp_for_each<Members>([&](auto member) {
    std::string_view key = member.name;
    if (key.ends_with('_')) key.remove_suffix(1);
    visit(key, member.pointer);
  });
}

template <class T>
value encode(const T& source) {
  if constexpr (std::is_same_v<T, value> || std::is_same_v<T, object> || std::is_same_v<T, array>) {
    return source;
  } else if constexpr (Named<T>) {
    return boost::json::string(name_of(source));
  } else if constexpr (std::is_floating_point_v<T>) {
    return encode_number(source);
  } else if constexpr (std::is_integral_v<T>) {
    return value(source);
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return boost::json::string(std::string_view(source));
  } else if constexpr (Optional<T>) {
    return source ? encode(*source) : value();
  } else if constexpr (Described<T>) {
    object members;
    for_each_member<T>([&](std::string_view key, auto member) { members[key] = encode(source.*member); });
    return members;
  } else if constexpr (requires { typename T::mapped_type; }) {
    object members;
    for (const auto& [key, item] : source) members[encode(key).as_string()] = encode(item);
    return members;
  } else {
    array items;
    for (const auto& item : source) items.push_back(encode(item));
    return items;
  }
}

/// Throws InputError, naming the key, where the JSON has another type than the record.
template <class T>
T decode(const value& json);

template <class T>
T decode_member(std::string_view key, const value& json) try {
  return decode<T>(json);
} catch (const InputError& error) {
  refuse_member(key, error);
}

template <class T>
T decode(const value& json) {
  if constexpr (std::is_same_v<T, value>) {
    return json;
  } else if constexpr (Named<T>) {
    const std::optional<T> named = json.is_string() ? parse_name<T>(json.get_string()) : std::nullopt;
    if (!named) refuse(json, "one of " + listed_names<T>());
    return *named;
  } else if constexpr (std::is_same_v<T, bool>) {
    if (!json.is_bool()) refuse(json, "true or false");
    return json.get_bool();
  } else if constexpr (std::is_floating_point_v<T>) {
    return decode_number(json);
  } else if constexpr (std::is_integral_v<T>) {
    boost::system::error_code error;
    const T number = json.to_number<T>(error);
    if (error) refuse(json, "a whole number in range");
    return number;
  } else if constexpr (std::is_same_v<T, std::string>) {
    if (!json.is_string()) refuse(json, "a string");
    return std::string(json.get_string());
  } else if constexpr (Optional<T>) {
    return json.is_null() ? T() : T(decode<typename T::value_type>(json));
  } else if constexpr (Described<T>) {
    if (!json.is_object()) refuse(json, "an object");
    T record{};
    for_each_member<T>([&](std::string_view key, auto member) {
      const value* found = json.get_object().if_contains(key);
      if (found) record.*member = decode_member<std::remove_cvref_t<decltype(record.*member)>>(key, *found);
    });
    return record;
  } else if constexpr (requires { typename T::mapped_type; }) {
    if (!json.is_object()) refuse(json, "an object");
    T members;
    for (const auto& [key, item] : json.get_object()) {
      members.emplace(decode<typename T::key_type>(value(key)), decode_member<typename T::mapped_type>(key, item));
    }
    return members;
  } else {
    if (!json.is_array()) refuse(json, "an array");
    T items;
    for (const value& item : json.get_array()) items.push_back(decode<typename T::value_type>(item));
    return items;
  }
}

/// For what people type: a key that the record lacks is an error, not ignored.
template <class T>
T decode_strictly(const value& json) {
  T record = decode<T>(json);
  refuse_unknown_keys(json, encode(record));
  return record;
}

template <class T>
std::string to_text(const T& source) {
  return print(encode(source));
}

template <class T>
T from_text(std::string_view text) {
  return decode<T>(parse(text));
}

}  // namespace opflake::json

/// Compiles a record's codec once: DECLARE goes in the header that describes it, DEFINE in one source file.
/// Both stand outside any namespace.
#define OPFLAKE_JSON_DECLARE(Record)                                                 \
  extern template opflake::json::value opflake::json::encode<Record>(const Record&); \
  extern template Record opflake::json::decode<Record>(const opflake::json::value&)
#define OPFLAKE_JSON_DEFINE(Record)                                           \
  template opflake::json::value opflake::json::encode<Record>(const Record&); \
  template Record opflake::json::decode<Record>(const opflake::json::value&)
