#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>

#include "server/http/client.hpp"
#include "storage/json/codec.hpp"

namespace opflake::ci {

/// Nothing is wrong, but the provider wants a pause or has not finished.
struct NotYet : Unavailable {
  NotYet(const std::string& why, std::chrono::seconds pause) : Unavailable(why), wait(pause) {}
  std::chrono::seconds wait;
};

/// The provider redirected a download, and the file store then refused it. The address may have lapsed, or the file may
/// be on its way; or it may never come.
struct NotInStore : Unavailable {
  using Unavailable::Unavailable;
};

/// A provider's API, below one address that the operator configured. Paths begin with "/", and are put together from
/// checked ids alone. Every call throws Unavailable if a later try may succeed, and InputError if none will.
class Api {
 public:
  Api(std::string base, http::Headers credentials, std::stop_token stop);

  json::value get(const std::string& path) const;

  /// For what a delivery can do without: null if it does not exist, or the token may not read it.
  json::value find(const std::string& path) const;

  /// The items at `pointer` of every page.
  json::array list(const std::string& path, std::string_view pointer = "") const;

  /// Follows redirects, without credentials. Nothing if the file does not exist or has expired.
  std::optional<std::string> download(const std::string& path) const;

  void post(const std::string& path, const json::object& body) const;

 private:
  http::Reply send(const std::string& path, http::ClientRequest call) const;

  std::string base_;
  http::Headers credentials_;
  std::stop_token stop_;
};

}  // namespace opflake::ci
