#include "server/api/routes.hpp"

namespace opflake::api {

std::vector<Route> webhook_routes() { return {}; }

}  // namespace opflake::api
