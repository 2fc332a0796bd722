#pragma once

#include <span>
#include <string>
#include <string_view>

#include "server/http/message.hpp"
#include "storage/json/codec.hpp"

/// Lists as CSV and Markdown. A column is a dotted path into each item, and is headed by its last part.
namespace opflake::api {

std::string csv_table(std::span<const json::value> items, std::span<const std::string_view> columns);
std::string markdown_table(std::span<const json::value> items, std::span<const std::string_view> columns);

/// One line that Markdown shows as it is.
std::string markdown_text(std::string_view text);

http::Response markdown_reply(std::string body);

}  // namespace opflake::api
