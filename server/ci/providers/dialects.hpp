#pragma once

#include <string>
#include <string_view>

#include "server/ci/webhook.hpp"

namespace opflake::ci {

// Each is defined in the file of its name.
ProviderDialect github_dialect();
ProviderDialect gitlab_dialect();
ProviderDialect jenkins_dialect();
ProviderDialect buildkite_dialect();

/// The configured address without a final slash, or else the provider's public one.
std::string api_address(const ProviderSettings& settings, std::string_view public_address);

/// Each part of "owner/name", escaped, after `joint`: "/owner/name".
std::string escaped_path(std::string_view name, std::string_view joint);

/// Throws InputError if the webhook is about another repository than the configured one.
void require_repository(const ProviderSettings& settings, std::string_view named);

}  // namespace opflake::ci
