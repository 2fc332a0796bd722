#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/http/client.hpp"
#include "tests/support/service.hpp"

namespace opflake::test {

struct Answer : http::Reply {
  json::value json() const { return json::parse(body, "the reply " + body.substr(0, 200)); }
};

struct DaemonOptions {
  std::string config;                  // TOML
  std::vector<std::string> arguments;  // more for `opflake serve`
  std::vector<std::string> wrapper;    // a command that runs it, such as prlimit
};

/// The real `opflake serve`, on a free port, with a data folder of its own. Paths without a leading slash are under
/// /api/v1/projects/demo/.
class Daemon {
 public:
  explicit Daemon(DaemonOptions options = {});
  /// Stops it, and fails the test if it does not end cleanly.
  ~Daemon();

  /// After stop() or kill(). It listens where it did before.
  void start();
  Exit stop();
  void kill();

  DaemonOptions& options() { return options_; }
  const std::string& url() const { return url_; }
  const std::string& token() const { return token_; }
  std::filesystem::path data() const { return folder_.path() / "data"; }
  std::string output() const { return service_->output(); }
  pid_t pid() const { return service_->pid(); }

  /// With the admin token unless another is given; an empty one sends none.
  Answer call(const std::string& method, const std::string& path, std::string_view body = {},
              const std::optional<std::string>& token = {}) const;

  /// The JSON of a reply that must be a success.
  json::value get(const std::string& path) const;
  json::value post(const std::string& path, std::string_view body = {}) const;
  json::array items(const std::string& path) const { return get(path).at("items").as_array(); }

  /// Returns the run.
  json::value upload(std::string_view report, const std::string& query = "") const {
    return post("runs?" + query, report);
  }

  /// Waits until no run of the project has a replay pending.
  void await_replays() const;

 private:
  DaemonOptions options_;
  TempDir folder_;
  std::optional<Service> service_;
  bool running_ = false;
  std::string url_;
  std::string token_;
};

}  // namespace opflake::test
