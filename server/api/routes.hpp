#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "server/api/call.hpp"

namespace opflake::api {

struct Route {
  std::string_view method;
  std::string_view path;       // as OpenAPI writes it; {project} confines a project's token to its own
  std::optional<Scope> scope;  // none: it takes no token. Outside a project, `admin` means a token for all projects
  http::Response (*handle)(Call& call);
  std::size_t most_body_bytes = 64 << 10;
  bool bulk = false;  // see http::Admission, like the next
  bool sees_too_large = false;
};

/// Every route. server/api/openapi.json describes each, and a test holds the two together.
std::span<const Route> route_table();

// Each is defined in the file of its name.
std::vector<Route> access_routes();
std::vector<Route> compare_routes();
std::vector<Route> finding_routes();
std::vector<Route> gate_routes();
std::vector<Route> history_routes();

std::vector<Route> run_routes();
std::vector<Route> service_routes();
std::vector<Route> waiver_routes();
std::vector<Route> webhook_routes();
std::vector<Route> worker_routes();

}  // namespace opflake::api
