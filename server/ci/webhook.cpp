#include "server/ci/webhook.hpp"

#include <boost/url/parse.hpp>
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "server/ci/payload.hpp"
#include "server/ci/providers/dialects.hpp"

namespace opflake::ci {

const ProviderDialect& dialect_of(Provider provider) {
  static const std::array dialects{github_dialect(), gitlab_dialect(), jenkins_dialect(), buildkite_dialect()};
  static_assert(dialects.size() == all_of<Provider>().size());
  return dialects[static_cast<std::size_t>(provider)];
}

std::optional<Event> read_event(Provider provider, const Webhook& webhook, const ProviderSettings& settings) {
  constexpr std::string_view kFormField = "payload=";  // GitHub's other content type
  std::string decoded;
  if (webhook.body.starts_with(kFormField)) {
    const auto encoded = boost::urls::make_pct_string_view(webhook.body.substr(kFormField.size()));
    if (!encoded) throw InputError("the webhook's form is not percent-encoded");
    decoded = encoded->decode({true});
  }
  const json::value payload = json::parse(decoded.empty() ? webhook.body : decoded, "the webhook's body");
  return dialect_of(provider).read_event(webhook, payload, settings);
}

std::string kind_of(const Webhook& webhook) {
  for (const char* header : {"x-github-event", "x-gitlab-event", "x-buildkite-event"}) {
    if (webhook.headers.contains(header)) return as_label(field(webhook.headers, header));
  }
  return "build";
}

void check_settings(std::string_view project, Provider provider, const ProviderSettings& settings) {
  const auto require = [&](bool holds, std::string_view rule) {
    if (!holds) throw InputError(fmt::format("projects.{}.providers.{}: {}", project, name_of(provider), rule));
  };
  require(!settings.secret.empty(), "secret is required");
  require(!settings.repository.empty(), "repository is required");
  const bool two_parts = provider == Provider::github || provider == Provider::buildkite;
  require(!two_parts || std::ranges::count(settings.repository, '/') == 1, "repository must be OWNER/NAME");
  require(!settings.api.empty() || provider != Provider::jenkins, "api is required");
  const auto address = boost::urls::parse_uri(settings.api);
  require(settings.api.empty() || (address && (address->scheme() == "https" || address->scheme() == "http") &&
                                   !address->has_userinfo() && !address->has_query() && !address->has_fragment()),
          "api must be an http or https address, with no password or query");
  require(!settings.post_status || dialect_of(provider).post_status, "post_status is for github and gitlab alone");
  require(!settings.post_status || !settings.token.empty(), "post_status needs a token");
}

bool matches_pattern(const std::string& pattern, const std::string& name) {
  return ::fnmatch(pattern.c_str(), name.c_str(), FNM_EXTMATCH) == 0;
}

}  // namespace opflake::ci
