#include "storage/json/codec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <limits>

namespace opflake::json {
namespace {

/// Its message begins with the dotted path of the member.
struct MemberError : InputError {
  using InputError::InputError;
};

// To set up Boost's serializer costs more than to print most values, so it gets only the strings that need escapes.
void append_string(std::string& out, std::string_view text) {
  const auto is_plain = [](unsigned char byte) { return byte >= ' ' && byte != '"' && byte != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    out.append(1, '"').append(text) += '"';
  } else {
    out += boost::json::serialize(boost::json::string_view(text));
  }
}

// Boost.JSON 1.81 prints 0.02 as 2E-2, which people and spreadsheets read badly; fmt's form is as exact.
void append_json(std::string& out, const value& json) {
  if (json.is_double()) {
    fmt::format_to(std::back_inserter(out), "{}", json.get_double());
  } else if (json.is_int64()) {
    out += fmt::format_int(json.get_int64()).c_str();
  } else if (json.is_string()) {
    append_string(out, json.get_string());
  } else if (json.is_bool()) {
    out += json.get_bool() ? "true" : "false";
  } else if (json.is_null()) {
    out += "null";
  } else if (const array* items = json.if_array()) {
    out += '[';
    for (const value& item : *items) {
      if (&item != items->begin()) out += ',';
      append_json(out, item);
    }
    out += ']';
  } else if (const object* members = json.if_object()) {
    out += '{';
    for (const auto& member : *members) {
      if (&member != members->begin()) out += ',';
      append_string(out, member.key());
      out += ':';
      append_json(out, member.value());
    }
    out += '}';
  } else {
    out += boost::json::serialize(json);
  }
}

}  // namespace

value parse(std::string_view text, std::string_view what) {
  boost::system::error_code error;
  alignas(value) std::array<unsigned char, 4096>
      stack;  // for values under construction, which would else be on the heap
  boost::json::stream_parser parser({}, {}, stack.data(), stack.size());
  const std::size_t read = parser.write(text, error);
  if (!error) parser.finish(error);
  if (error) throw InputError(fmt::format("{} is not valid JSON: {} at byte {}", what, error.message(), read));
  return parser.release();
}

std::string print(const value& json) {
  std::string out;
  append_json(out, json);
  return out;
}

value encode_number(double number) {
  if (std::isnan(number)) return "nan";
  if (std::isinf(number)) return number > 0 ? "inf" : "-inf";
  return number;
}

double decode_number(const value& json) {
  if (json.is_number()) return json.to_number<double>();
  if (json == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (json == "inf") return std::numeric_limits<double>::infinity();
  if (json == "-inf") return -std::numeric_limits<double>::infinity();
  refuse(json, "a number");
}

void refuse(const value& json, std::string_view wanted) {
  throw InputError(fmt::format("expected {}, got {:.60}", wanted, print(json)));
}

void refuse_member(std::string_view key, const InputError& cause) {
  throw MemberError(fmt::format("{}{}{}", key, dynamic_cast<const MemberError*>(&cause) ? "." : ": ", cause.what()));
}

void refuse_unknown_keys(const value& given, const value& understood, const std::string& path) {
  if (!given.is_object() || !understood.is_object()) return;
  for (const auto& [key, member] : given.get_object()) {
    const std::string name = path + std::string(key);
    const value* known = understood.get_object().if_contains(key);
    if (!known) throw InputError(fmt::format("unknown key {:.200}", name));
    refuse_unknown_keys(member, *known, name + ".");
  }
}

}  // namespace opflake::json
