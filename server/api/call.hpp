#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "server/app/app.hpp"
#include "server/http/message.hpp"
#include "storage/json/codec.hpp"
#include "storage/model/access.hpp"
#include "storage/model/page.hpp"
#include "storage/model/words.hpp"

namespace opflake::api {

class Metrics;

enum class ReplyFormat { json, csv, markdown };
constexpr auto names_of(ReplyFormat) { return name_list("json", "csv", "markdown"); }

/// A request that was routed and authorised. Its accessors throw InputError, naming the parameter.
struct Call {
  app::App& app;
  Metrics& metrics;
  http::Request& request;
  std::map<std::string_view, std::string> places;  // what stood for each {name} in the route's path
  Token token;                                     // blank on an open route

  /// Empty on a route outside any project.
  std::string project() const;
  Id id() const;

  /// A query parameter; empty if absent.
  std::string text(std::string_view name) const;
  /// `q`, without the spaces around it.
  std::string search_text() const;
  std::string required(std::string_view name) const;
  std::optional<std::int64_t> number(std::string_view name, std::int64_t least = 0,
                                     std::int64_t most = INT64_MAX) const;
  std::optional<bool> flag(std::string_view name) const;

  template <Named Enum>
  std::optional<Enum> choice(std::string_view name) const {
    return typed_name<Enum>(name, text(name));
  }

  ReplyFormat format() const { return choice<ReplyFormat>("format").value_or(ReplyFormat::json); }
  Paging paging() const;

  template <class Body>
  Body body() const {
    return json::decode_strictly<Body>(json::parse(request.body, "the body"));
  }
};

http::Response json_reply(const json::value& body, int status = 200);

/// A list in the format that was asked for. `columns` are those of an export, as dotted paths into an item;
/// `more` holds members for the JSON form beside `items` and `next`.
http::Response list_reply(const Call& call, const Page<json::value>& page,
                          std::initializer_list<std::string_view> columns, json::object more = {});

template <class Item>
http::Response list_reply(const Call& call, const Page<Item>& page, std::initializer_list<std::string_view> columns,
                          json::object more = {}) {
  return list_reply(call, page.map(json::encode<Item>), columns, std::move(more));
}

}  // namespace opflake::api
