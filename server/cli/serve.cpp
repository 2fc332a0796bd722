#include <fmt/format.h>

#include "server/api/router.hpp"
#include "server/app/access.hpp"
#include "server/app/local_workers.hpp"
#include "server/cli/settings.hpp"
#include "server/fleet/fleet.hpp"

namespace opflake::cli {
namespace {

// The token is shown once, when it is made, so that it does not gather in a service's journal.
void announce(const Config& config, const std::string& url, const std::optional<std::string>& new_token) {
  std::string address = config.public_url.empty() ? url : config.public_url;
  if (address.ends_with('/')) address.pop_back();
  fmt::print("Listening on {}\n", url);
  if (new_token) {
    fmt::print("Sign in: {}/?token={}\n", address, *new_token);
  } else {
    fmt::print("Sign in at {}/ with the token in {}/admin.token\n", address, config.data);
  }
  std::fflush(stdout);
}

class ServeCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {settings_.data_option(), settings_.listen_option(),  settings_.file_option(),
            settings_.nats_option(), settings_.workers_option(), settings_.log_option()};
  }

  int run() override {
    const Config config = settings_.load();
    begin_service(config);
    app::App app(config);
    const std::optional<std::string> new_token = app::ensure_admin_token(app);
    const auto workers = config.nats.url.empty() ? std::make_shared<app::LocalWorkers>(app) : fleet::dispatch(app);
    api::Router router(app);
    const http::Server server({config.listen, config.tls.certificate, config.tls.key}, router);
    announce(config, server.url(), new_token);
    wait_for_stop();
    return 0;
  }

 private:
  Settings settings_;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace opflake::cli
