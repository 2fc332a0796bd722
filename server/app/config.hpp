#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/ci/provider.hpp"
#include "server/runner/settings.hpp"
#include "storage/model/machine.hpp"

namespace opflake {

struct TlsConfig {
  std::string certificate;  // empty: plain HTTP
  std::string key;
};

struct ProbeConfig {
  std::vector<std::string> paths;
  int cell_timeout_seconds = 120;
  int memory_mib = 8192;
};

struct NatsConfig {
  std::string url;  // empty: local workers alone
  std::string credentials;
  std::string ca;
  std::string certificate;
  std::string key;
  int lease_seconds = 10;
  int unavailable_after_seconds = 10;
};

struct ProjectConfig {
  std::string main_branch;                                // empty: the most used of the customary names
  std::optional<std::vector<std::string>> required_jobs;  // absent: those that recent commits all had
  std::vector<Isa> required_isa;
  std::optional<runner::Runner> runner;
  std::map<ci::Provider, ci::ProviderSettings> providers;
};

/// The configuration file. deploy/opflake.toml describes each key.
struct Config {
  std::string data = "opflake-data";
  std::string listen = "127.0.0.1:8470";
  std::string public_url;
  std::string log_level = "info";
  int workers = 2;
  int history_commits = 500;
  int retention_days = 0;  // 0: keep everything
  TlsConfig tls;
  ProbeConfig probes;
  NatsConfig nats;
  std::map<std::string, ProjectConfig, std::less<>> projects;
  std::string file;  // that it was read from, if any

  std::filesystem::path database() const { return std::filesystem::path(data) / "opflake.db"; }
  const ProjectConfig& project(std::string_view name) const;
  /// Where a project's runner works on this host, and what it must keep its code from.
  runner::RunnerHost site_of(std::string_view project) const;
};

/// The defaults where `file` is empty. Throws InputError, naming the line or key.
Config load_config(const std::string& file);

/// Throws InputError unless it can be a project's name.
void check_project_name(std::string_view name);

}  // namespace opflake
