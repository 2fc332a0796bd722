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
  std::string artifacts = "*";  // a shell pattern for the names of the artifacts that hold reports
};

}  // namespace opflake::ci
