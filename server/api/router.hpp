#pragma once

#include <string>
#include <vector>

#include "server/api/metrics.hpp"
#include "server/app/app.hpp"
#include "server/http/server.hpp"

namespace opflake::api {

/// Finds a request's route, checks its token, and turns whatever is thrown into a problem document.
class Router : public http::Handler {
 public:
  explicit Router(app::App& app);

  http::Admission admit(const http::Request& request) override;
  http::Response respond(http::Request& request) override;

 private:
  struct Match;
  Match match(const http::Request& request) const;

  app::App& app_;
  std::vector<std::string> base_path_;  // of the public URL, for a proxy that passes it on
  Metrics metrics_;
};

}  // namespace opflake::api
