#include "server/api/export.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace opflake::api {
namespace {

// "error.value" reads better as "error" than as "value".
std::string_view heading_of(std::string_view column) {
  if (column.ends_with(".value")) column.remove_suffix(std::string_view(".value").size());
  return column.substr(column.rfind('.') + 1);
}

const json::value* member_at(const json::value& item, std::string_view column) {
  std::string pointer = fmt::format("/{}", column);
  std::ranges::replace(pointer, '.', '/');
  boost::system::error_code absent;
  return item.find_pointer(pointer, absent);
}

std::string csv_field(std::string_view text) {
  // A spreadsheet would run text that begins like a formula.
  const std::size_t first = text.find_first_not_of(' ');
  const bool like_formula =
      first != std::string_view::npos && std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
  if (!like_formula && text.find_first_of("\",;\r\n\t") == std::string_view::npos) return std::string(text);
  std::string field = like_formula ? "\"'" : "\"";
  for (char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

using Escape = std::string (*)(std::string_view);

std::vector<std::string> fields_of(const json::value& item, std::span<const std::string_view> columns, Escape escape) {
  std::vector<std::string> fields;
  for (std::string_view column : columns) {
    const json::value* member = member_at(item, column);
    if (!member || member->is_null()) {
      fields.emplace_back();
    } else if (member->is_string()) {
      fields.push_back(escape(member->get_string()));
    } else {
      fields.push_back(member->is_structured() ? escape(json::print(*member)) : json::print(*member));
    }
  }
  return fields;
}

std::vector<std::string_view> headings_of(std::span<const std::string_view> columns) {
  std::vector<std::string_view> headings(columns.size());
  std::ranges::transform(columns, headings.begin(), heading_of);
  return headings;
}

}  // namespace

std::string csv_table(std::span<const json::value> items, std::span<const std::string_view> columns) {
  std::string table = fmt::format("{}\r\n", fmt::join(headings_of(columns), ","));
  for (const json::value& item : items)
    table += fmt::format("{}\r\n", fmt::join(fields_of(item, columns, csv_field), ","));
  return table;
}

std::string markdown_table(std::span<const json::value> items, std::span<const std::string_view> columns) {
  std::string table = fmt::format("| {} |\n|", fmt::join(headings_of(columns), " | "));
  for (std::size_t i = 0; i < columns.size(); ++i) table += "---|";
  table += '\n';
  for (const json::value& item : items)
    table += fmt::format("| {} |\n", fmt::join(fields_of(item, columns, markdown_text), " | "));
  return table;
}

std::string markdown_text(std::string_view text) {
  const auto in_word = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at]));
  };
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '<') {
      escaped += "&lt;";
    } else if (static_cast<unsigned char>(letter) < ' ') {
      escaped += ' ';
    } else {
      // An underscore inside a word is plain text, and test names are full of them.
      const bool special = letter == '_' ? !in_word(i - 1) || !in_word(i + 1)
                                         : std::string_view("\\`*[]|&~$@#>!").find(letter) != std::string_view::npos;
      const bool begins_link =
          text.substr(i).starts_with("://") || (letter == '.' && text.substr(0, i).ends_with("www"));
      escaped.append(special || begins_link ? "\\" : "").push_back(letter);
    }
  }
  return escaped;
}

http::Response markdown_reply(std::string body) {
  return {.content_type = "text/markdown; charset=utf-8", .body = std::move(body)};
}

}  // namespace opflake::api
