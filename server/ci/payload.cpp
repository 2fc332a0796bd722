#include "server/ci/payload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "server/ingest/text/clean.hpp"
#include "storage/json/time.hpp"

namespace opflake::ci {
namespace {

const json::value* value_at(const json::value& json, std::string_view pointer) {
  boost::system::error_code absent;
  return json.find_pointer(pointer, absent);
}

}  // namespace

std::string field(const http::Headers& fields, std::string_view name) {
  const auto found = fields.find(name);
  return found == fields.end() ? "" : found->second;
}

std::string text_at(const json::value& json, std::string_view pointer) {
  const json::value* found = value_at(json, pointer);
  if (!found) return "";
  if (found->is_string()) return std::string(found->get_string());
  return found->is_int64() || found->is_bool() ? json::print(*found) : "";
}

std::string as_label(std::string_view text) {
  std::string label(text.substr(0, 250));
  std::ranges::replace_if(label, [](unsigned char byte) { return std::iscntrl(byte); }, ' ');
  return ingest::valid_utf8(std::move(label));
}

std::string label_at(const json::value& json, std::string_view pointer) { return as_label(text_at(json, pointer)); }

std::string id_at(const json::value& json, std::string_view pointer) {
  std::string id = text_at(json, pointer);
  const auto allowed = [](unsigned char letter) { return std::isalnum(letter) || letter == '-'; };
  if (id.empty() || id.size() > 64 || !std::ranges::all_of(id, allowed)) {
    throw InputError(fmt::format("{} is missing, or is not an id", pointer));
  }
  return id;
}

std::string commit_at(const json::value& json, std::string_view pointer) {
  std::string sha = text_at(json, pointer);
  const bool hex = std::ranges::all_of(sha, [](unsigned char letter) { return std::isxdigit(letter); });
  return hex && sha.size() <= 64 ? sha : "";
}

std::string link_at(const json::value& json, std::string_view pointer) {
  std::string link = label_at(json, pointer);
  return link.starts_with("https://") || link.starts_with("http://") ? link : "";
}

std::optional<Time> time_at(const json::value& json, std::string_view pointer) {
  const std::string text = text_at(json, pointer);
  return text.empty() ? std::nullopt : std::optional(parse_time(text));
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

const json::array& list_at(const json::value& json, std::string_view pointer) {
  static const json::array none;
  const json::value* found = value_at(json, pointer);
  return found && found->is_array() ? found->get_array() : none;
}

}  // namespace opflake::ci
