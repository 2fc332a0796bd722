#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/http/client.hpp"
#include "storage/json/codec.hpp"
#include "storage/model/time.hpp"

/// Values out of what a provider sent. `pointer` is a JSON Pointer, such as "/build/number".
namespace opflake::ci {

/// A header or query value, or empty.
std::string field(const http::Headers& fields, std::string_view name);

/// A string, a whole number or a boolean as text; empty for anything else.
std::string text_at(const json::value& json, std::string_view pointer);

/// Fit to be stored and shown: cut to 250 bytes, with no control characters.
std::string as_label(std::string_view text);
std::string label_at(const json::value& json, std::string_view pointer);

/// An id that is safe in a path: letters, digits and dashes. Throws InputError.
std::string id_at(const json::value& json, std::string_view pointer);

/// A commit's hash, or empty.
std::string commit_at(const json::value& json, std::string_view pointer);

/// An http or https address, for people to follow and never to be called; or empty.
std::string link_at(const json::value& json, std::string_view pointer);

std::optional<Time> time_at(const json::value& json, std::string_view pointer);

bool is_among(std::string_view word, std::initializer_list<std::string_view> words);

/// Empty if there is none.
const json::array& list_at(const json::value& json, std::string_view pointer);

}  // namespace opflake::ci
