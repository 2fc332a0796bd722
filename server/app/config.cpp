#include "server/app/config.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cctype>

#include "server/system/files.hpp"
#include "storage/json/codec.hpp"

namespace opflake {

namespace runner {
BOOST_DESCRIBE_STRUCT(Runner, (),
                      (repository, refs, build, folder, command, kind, bisect, isolation, readable, network,
                       build_time_limit_seconds, time_limit_seconds, memory_limit_mb, disk_limit_mb, output_limit_kb,
                       profiles, environment))
}
namespace ci {
BOOST_DESCRIBE_STRUCT(ProviderSettings, (), (secret, api, repository, token, post_status, jobs, artifacts))
}
BOOST_DESCRIBE_STRUCT(TlsConfig, (), (certificate, key))
BOOST_DESCRIBE_STRUCT(ProbeConfig, (), (paths, cell_timeout_seconds, memory_mib))
BOOST_DESCRIBE_STRUCT(NatsConfig, (),
                      (url, credentials, ca, certificate, key, lease_seconds, unavailable_after_seconds))
BOOST_DESCRIBE_STRUCT(ProjectConfig, (), (main_branch, required_jobs, required_isa, runner, providers))
BOOST_DESCRIBE_STRUCT(Config, (),
                      (data, listen, public_url, log_level, workers, history_commits, retention_days, tls, probes, nats,
                       projects))

namespace {

json::value json_of(const toml::node& node) {
  if (const toml::table* table = node.as_table()) {
    json::object members;
    for (const auto& [key, member] : *table) members[key.str()] = json_of(member);
    return members;
  }
  if (const toml::array* array = node.as_array()) {
    json::array items;
    for (const toml::node& item : *array) items.push_back(json_of(item));
    return items;
  }
  if (const auto* text = node.as_string()) return json::encode(text->get());
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* whole = node.as_integer()) return whole->get();
  return json::encode(node.value<double>());
}

void check_at_least(int value, int least, std::string_view key) {
  if (value < least) throw InputError(fmt::format("{} must be at least {}", key, least));
}

void check_config(const Config& config) {
  check_at_least(config.history_commits, 1, "history_commits");
  check_at_least(config.retention_days, 0, "retention_days");
  check_at_least(config.probes.cell_timeout_seconds, 1, "probes.cell_timeout_seconds");
  check_at_least(config.probes.memory_mib, 1, "probes.memory_mib");
  check_at_least(config.nats.lease_seconds, 3, "nats.lease_seconds");
  check_at_least(config.nats.unavailable_after_seconds, 3, "nats.unavailable_after_seconds");
  if (config.tls.certificate.empty() != config.tls.key.empty()) throw InputError("tls needs both certificate and key");
  for (const auto& [name, project] : config.projects) {
    check_project_name(name);
    try {
      if (project.runner) runner::check_runner(*project.runner);
    } catch (const InputError& error) {
      json::refuse_member(fmt::format("projects.{}.runner", name), error);
    }
    for (const auto& [provider, settings] : project.providers) ci::check_settings(name, provider, settings);
  }
}

}  // namespace

const ProjectConfig& Config::project(std::string_view name) const {
  static const ProjectConfig defaults;
  const auto found = projects.find(name);
  return found == projects.end() ? defaults : found->second;
}

runner::RunnerHost Config::site_of(std::string_view project) const {
  runner::RunnerHost site{.builds = std::filesystem::path(data) / "builds" / project,
                          .database = database(),
                          .secrets = {data, file, tls.key, nats.credentials, nats.key}};
  // A repository on this host has other refs than the listed ones, and may have credentials.
  for (const auto& [name, settings] : projects) {
    if (settings.runner) site.secrets.emplace_back(settings.runner->repository);
  }
  return site;
}

Config load_config(const std::string& file) {
  if (file.empty()) return {};
  const std::string text = read_file(file);
  try {
    auto config = json::decode_strictly<Config>(json_of(toml::parse(text)));
    check_config(config);
    config.file = file;
    return config;
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}, line {}: {}", file, error.source().begin.line, error.description()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file, error.what()));
  }
}

void check_project_name(std::string_view name) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) || letter == '.' || letter == '-' || letter == '_';
  };
  if (name.empty() || name.size() > 100 || name.front() == '.' || !std::ranges::all_of(name, allowed)) {
    throw InputError(
        "a project's name is 1 to 100 letters, digits, dots, dashes and underscores, and begins with no dot");
  }
}

}  // namespace opflake
