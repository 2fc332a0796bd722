#include "server/ci/providers/jenkins_build.hpp"

#include <boost/url/pct_string_view.hpp>

#include <algorithm>
#include <tuple>

#include "server/ci/jenkins_names.hpp"
#include "server/ci/payload.hpp"

namespace opflake::ci::jenkins {
namespace {

struct Checkout {
  std::string commit;
  std::string ref;
  std::string repository;  // the last part of its address
  bool of_library = false;
};

std::vector<Checkout> checkouts_among(const json::array& actions) {
  std::vector<Checkout> checkouts;
  for (const json::value& action : actions) {
    std::string address = text_at(action, "/remoteUrls/0");
    if (address.ends_with(".git")) address.resize(address.size() - 4);
    Checkout checkout{commit_at(action, "/lastBuiltRevision/SHA1"),
                      label_at(action, "/lastBuiltRevision/branch/0/name"),
                      address.substr(address.find_last_of("/:") + 1)};
    if (!checkout.commit.empty()) checkouts.push_back(std::move(checkout));
  }
  return checkouts;
}

// A library's record names no repository, so its checkout is told by the surest sign that there is.
void mark_library(std::vector<Checkout>& checkouts, const json::value& library) {
  const std::string name = text_at(library, "/name");
  const std::string version = text_at(library, "/version");
  const auto signs = [&](const Checkout& checkout) {
    return std::tuple(!checkout.of_library, checkout.repository == name,
                      checkout.ref == version || checkout.commit == version, local_branch(checkout.ref) == version);
  };
  const auto likeliest = std::ranges::max_element(checkouts, {}, signs);
  // With `changelog: false` a library may leave no checkout at all.
  if (likeliest != checkouts.end() && signs(*likeliest) > std::tuple(true, false, false, false)) {
    likeliest->of_library = true;
  }
}

// A job's own checkout tracks a remote branch, where a library's has a bare name.
auto signs_of_project(const Checkout& checkout, const Event& event) {
  const bool named_like_job = ("/" + event.job + "/").find("/" + checkout.repository + "/") != std::string::npos;
  return std::tuple(named_like_job, !checkout.of_library, checkout.ref != local_branch(checkout.ref),
                    checkout.commit == event.commit);
}

// A multibranch project records the revision that it builds, and names each job after its branch.
bool take_branch_source(Event& event, const json::value& action) {
  std::string commit = commit_at(action, "/revision/pullHash");
  if (commit.empty()) commit = commit_at(action, "/revision/hash");
  if (commit.empty()) return false;
  event.commit = std::move(commit);
  const std::string_view name = std::string_view(event.job).substr(event.job.rfind('/') + 1);
  if (const auto encoded = boost::urls::make_pct_string_view(name)) event.branch = as_label(encoded->decode());
  return true;
}

bool is_started_by_clock_or_hand(const json::value& action) {
  const std::string cause = text_at(action, "/causes/0/_class");
  return cause.ends_with("TimerTriggerCause") || cause.ends_with("UserIdCause");
}

}  // namespace

void describe_build(Event& event, const json::array& actions) {
  event.occasional = std::ranges::any_of(actions, is_started_by_clock_or_hand);
  std::vector<Checkout> checkouts = checkouts_among(actions);
  for (const json::value& action : actions) {
    if (take_branch_source(event, action)) return;
    for (const json::value& library : list_at(action, "/libraries")) mark_library(checkouts, library);
  }
  const bool names_another = !event.commit.empty() && !std::ranges::count(checkouts, event.commit, &Checkout::commit);
  if (checkouts.empty() || names_another) return;
  const Checkout own =
      std::ranges::max(checkouts, {}, [&](const Checkout& checkout) { return signs_of_project(checkout, event); });
  if (own.commit != event.commit || event.branch.empty()) event.branch = local_branch(own.ref);
  event.commit = own.commit;
}

}  // namespace opflake::ci::jenkins
