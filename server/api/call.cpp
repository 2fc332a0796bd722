#include "server/api/call.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>

#include "server/api/export.hpp"

namespace opflake::api {
namespace {

constexpr std::size_t kMostParameterBytes = 4096;
constexpr std::int64_t kDefaultPage = 50;
constexpr std::int64_t kLargestPage = 10'000;

std::string next_link(const Call& call, std::int64_t cursor) {
  std::string link = fmt::format("<?cursor={}", cursor);
  for (const auto& [name, value] : call.request.query) {
    if (name != "cursor") link += fmt::format("&{}={}", http::escape(name), http::escape(value));
  }
  return link + ">; rel=\"next\"";
}

}  // namespace

std::string Call::project() const { return places.contains("project") ? places.at("project") : ""; }

Id Call::id() const {
  const std::optional<Id> number = whole_number(places.at("id"));
  if (!number) throw NotFound(fmt::format("there is nothing with the id {}", places.at("id")));
  return *number;
}

std::string Call::text(std::string_view name) const {
  const auto found = request.query.find(name);
  if (found == request.query.end()) return "";
  if (found->second.size() > kMostParameterBytes)
    throw InputError(fmt::format("{} is over {} bytes", name, kMostParameterBytes));
  return found->second;
}

std::string Call::search_text() const { return boost::trim_copy(text("q")); }

std::string Call::required(std::string_view name) const {
  std::string value = text(name);
  if (value.empty()) throw InputError(fmt::format("the query needs {}", name));
  return value;
}

std::optional<std::int64_t> Call::number(std::string_view name, std::int64_t least, std::int64_t most) const {
  const std::string digits = text(name);
  if (digits.empty()) return std::nullopt;
  const std::optional<std::int64_t> value = whole_number(digits);
  if (!value) throw InputError(fmt::format("{} must be a whole number", name));
  if (*value < least) throw InputError(fmt::format("{} must be at least {}", name, least));
  if (*value > most) throw InputError(fmt::format("{} must be at most {}", name, most));
  return value;
}

std::optional<bool> Call::flag(std::string_view name) const {
  const std::string word = boost::to_lower_copy(text(name));
  if (word.empty()) return std::nullopt;
  if (word == "on" || word == "true" || word == "1") return true;
  if (word == "off" || word == "false" || word == "0") return false;
  throw InputError(fmt::format("{} must be on or off", name));
}

Paging Call::paging() const {
  const std::int64_t limit = number("limit", 1).value_or(format() == ReplyFormat::json ? kDefaultPage : kLargestPage);
  return {std::min(limit, kLargestPage), number("cursor", INT64_MIN), flag("total").value_or(false)};
}

http::Response json_reply(const json::value& body, int status) { return {.status = status, .body = json::print(body)}; }

http::Response list_reply(const Call& call, const Page<json::value>& page,
                          std::initializer_list<std::string_view> columns, json::object more) {
  http::Response response;
  if (call.format() == ReplyFormat::csv) {
    response = {.content_type = "text/csv; charset=utf-8", .body = csv_table(page.items, columns)};
  } else if (call.format() == ReplyFormat::markdown) {
    response =
        markdown_reply(markdown_table(page.items, columns) +
                       (page.next ? fmt::format("\nThe list goes on: ask again with `cursor={}`.\n", *page.next) : ""));
  } else {
    more["items"] = json::encode(page.items);
    more["next"] = page.next ? json::value(std::to_string(*page.next)) : json::value();
    more["total"] = json::encode(page.total);
    response = json_reply(more);
  }
  if (page.next) response.headers["link"] = next_link(call, *page.next);
  return response;
}

}  // namespace opflake::api
