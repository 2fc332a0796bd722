#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/ci/api.hpp"
#include "server/ci/provider.hpp"
#include "storage/model/delivery.hpp"

namespace opflake::ci {

struct Webhook {
  http::Headers headers;
  http::Headers query;
  std::string_view body;
  Time received;
};

/// A file that a job left.
struct Artifact {
  std::string name;
  std::string path;                                    // below the API's address
  std::string (*convert)(std::string_view) = nullptr;  // to a format that an upload may have
};

/// One attempt of a job that ran and has ended.
struct CiJob {
  std::string id;  // the same from every webhook that leads to this attempt
  std::string name;
  std::int64_t attempt = 1;
  std::optional<Time> started;
  std::string url;
  std::string failure;  // how it ended, in the provider's words; empty if it passed, or was allowed to fail
  std::string log;      // a path; empty where the "job" is an artifact that no one job can be found for
  std::vector<Artifact> artifacts;
};

enum class StatusState { pending, success, failure };
constexpr auto names_of(StatusState) { return name_list("pending", "success", "failure"); }

struct Status {
  StatusState state = StatusState::pending;
  std::string description;
  std::string url;
};

/// What differs between providers.
struct ProviderDialect {
  bool (*authenticate)(const Webhook&, std::string_view secret);
  /// Nothing for a webhook that announces no finished work. Throws InputError.
  std::optional<Event> (*read_event)(const Webhook&, const json::value& payload, const ProviderSettings&);
  Api (*connect)(const ProviderSettings&, std::stop_token);
  /// May fill in what the webhook did not say.
  std::vector<CiJob> (*list_jobs)(const Api&, const ProviderSettings&, Event&);
  void (*post_status)(const Api&, const Event&, const Status&) = nullptr;
};

const ProviderDialect& dialect_of(Provider provider);

/// Reads an authenticated webhook. Throws InputError.
std::optional<Event> read_event(Provider provider, const Webhook& webhook, const ProviderSettings& settings);

/// What its sender calls it, such as "ping" or "Push Hook".
std::string kind_of(const Webhook& webhook);

/// Whether the name fits a shell pattern, with bash's extensions.
bool matches_pattern(const std::string& pattern, const std::string& name);

}  // namespace opflake::ci
