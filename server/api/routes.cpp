#include "server/api/routes.hpp"

namespace opflake::api {

std::span<const Route> route_table() {
  static const std::vector<Route> table = [] {
    std::vector<Route> routes;
    for (const auto group : {service_routes, run_routes, finding_routes, gate_routes, history_routes, compare_routes,
                             access_routes, waiver_routes, webhook_routes, worker_routes}) {
      for (const Route& route : group()) routes.push_back(route);
    }
    return routes;
  }();
  return table;
}

}  // namespace opflake::api
