#pragma once

#include <string>

#include "storage/model/names.hpp"

namespace opflake::ci {

/// The CI systems whose webhooks the daemon takes.
enum class Provider { github, gitlab, jenkins, buildkite };
constexpr auto names_of(Provider) { return name_list("github", "gitlab", "jenkins", "buildkite"); }

/// What the operator configured for one provider in one project.
struct ProviderSettings {
  std::string secret;      // authenticates webhooks; required
  std::string api;         // the only address that is called; empty means the provider's public one (Jenkins has none)
  std::string repository;  // "owner/name", a GitLab project's path or id, a Jenkins job, or "organisation/pipeline"
  std::string token;       // for the provider's API; "user:token" for Jenkins
  bool post_status = false;
  std::string jobs = "*";       // a shell pattern for the names of the jobs that run tests
  std::string artifacts = "*";  // and for the artifacts that hold reports
};

/// Throws InputError, naming the key, unless webhooks could be served with these.
void check_settings(std::string_view project, Provider provider, const ProviderSettings& settings);

}  // namespace opflake::ci
