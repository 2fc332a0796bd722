#include "server/ci/providers/dialects.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include <ranges>

namespace opflake::ci {

std::string api_address(const ProviderSettings& settings, std::string_view public_address) {
  const std::string_view address = settings.api.empty() ? public_address : settings.api;
  return std::string(address.substr(0, address.find_last_not_of('/') + 1));
}

std::string escaped_path(std::string_view name, std::string_view joint) {
  std::string path;
  for (const auto part : std::views::split(name, '/')) {
    path.append(joint).append(http::escape({part.begin(), part.end()}));
  }
  return path;
}

void require_repository(const ProviderSettings& settings, std::string_view named) {
  if (boost::iequals(named, settings.repository, std::locale::classic())) return;
  throw InputError(
      fmt::format("the webhook is about \"{}\", but the configured repository is \"{}\"", named, settings.repository));
}

}  // namespace opflake::ci
