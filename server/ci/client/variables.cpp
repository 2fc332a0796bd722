#include "server/ci/client/variables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "server/ci/jenkins_names.hpp"
#include "storage/model/words.hpp"

namespace opflake::ci {
namespace {

std::string first_set(const Variables& variable, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value = variable(name); !value.empty()) return value;
  }
  return "";
}

std::string attempt_after(const std::string& retries) {
  const auto count = whole_number<std::uint16_t>(retries);
  return count ? std::to_string(*count + 1) : "";
}

Facts github_facts(const Variables& variable) {
  const std::string repository = variable("GITHUB_REPOSITORY");
  const std::string run = variable("GITHUB_RUN_ID");
  const std::string server = variable("GITHUB_SERVER_URL");
  // A pull request from a fork's "main" is not on this repository's.
  const std::string head = variable("GITHUB_HEAD_REF");
  const bool named_by_head = !head.empty() && head != variable("GITHUB_BASE_REF");
  return {{"repository", repository},
          {"commit", variable("GITHUB_SHA")},
          {variable("GITHUB_REF_TYPE") == "tag" ? "tag" : "branch", named_by_head ? head : variable("GITHUB_REF_NAME")},
          {"job", variable("GITHUB_JOB")},
          {"run", run},
          {"attempt", variable("GITHUB_RUN_ATTEMPT")},
          {"url", server.empty() ? "" : fmt::format("{}/{}/actions/runs/{}", server, repository, run)}};
}

Facts gitlab_facts(const Variables& variable) {
  return {{"repository", first_set(variable, {"CI_PROJECT_NAME", "CI_PROJECT_PATH"})},
          {"commit", variable("CI_COMMIT_SHA")},
          {variable("CI_COMMIT_TAG").empty() ? "branch" : "tag", variable("CI_COMMIT_REF_NAME")},
          {"job", variable("CI_JOB_NAME")},
          {"run", variable("CI_PIPELINE_ID")},
          {"attempt", attempt_after(variable("CI_JOB_RETRY_COUNT"))},
          {"started", variable("CI_JOB_STARTED_AT")},
          {"url", first_set(variable, {"CI_JOB_URL", "CI_PIPELINE_URL"})}};
}

Facts buildkite_facts(const Variables& variable) {
  const std::string commit = variable("BUILDKITE_COMMIT");
  const std::string shard = variable("BUILDKITE_PARALLEL_JOB");
  return {{"repository", first_set(variable, {"BUILDKITE_REPO", "BUILDKITE_PIPELINE_SLUG"})},
          {"commit", commit == "HEAD" ? "" : commit},
          {"branch", variable("BUILDKITE_BRANCH")},
          {"tag", variable("BUILDKITE_TAG")},
          {"job", first_set(variable, {"BUILDKITE_LABEL", "BUILDKITE_STEP_KEY"}) + (shard.empty() ? "" : " " + shard)},
          {"run", variable("BUILDKITE_BUILD_ID")},
          {"attempt", attempt_after(variable("BUILDKITE_RETRY_COUNT"))},
          {"url", variable("BUILDKITE_BUILD_URL")}};
}

Facts teamcity_facts(const Variables& variable) {
  return {{"repository", variable("TEAMCITY_PROJECT_NAME")},
          {"commit", first_set(variable, {"BUILD_VCS_NUMBER", "BUILD_VCS_NUMBER_*"})},
          {"job", variable("TEAMCITY_BUILDCONF_NAME")},
          {"run", variable("BUILD_NUMBER")},
          {"url", variable("BUILD_URL")}};
}

Facts jenkins_facts(const Variables& variable) {
  const std::string tag = variable("TAG_NAME");
  const std::string branch = local_branch(first_set(variable, {"CHANGE_BRANCH", "BRANCH_NAME", "GIT_BRANCH"}));
  return {{"repository", variable("GIT_URL")},
          {"commit", variable("GIT_COMMIT")},
          {"branch", tag.empty() ? branch : ""},
          {"tag", tag},
          {"job", job_without_branch(variable("JOB_NAME"), variable("BRANCH_NAME"))},
          {"run", variable("BUILD_NUMBER")},
          {"url", variable("BUILD_URL")}};
}

struct CiSystem {
  const char* sign;
  Facts (*read)(const Variables&);
};

constexpr CiSystem kCiSystems[] = {{"GITHUB_ACTIONS", github_facts},
                                   {"GITLAB_CI", gitlab_facts},
                                   {"BUILDKITE_BUILD_ID", buildkite_facts},
                                   {"TEAMCITY_VERSION", teamcity_facts},
                                   {"JENKINS_URL", jenkins_facts}};

// "name" for "owner/name" and "git@host:owner/name.git".
std::string project_named_after(std::string repository) {
  repository.erase(repository.find_last_not_of('/') + 1);
  if (repository.ends_with(".git")) repository.resize(repository.size() - 4);
  repository.erase(0, repository.find_last_of("/:") + 1);
  const auto foreign = [](unsigned char letter) { return !std::isalnum(letter) && letter != '.' && letter != '_'; };
  std::ranges::replace_if(repository, foreign, '-');
  return repository.erase(0, repository.find_first_not_of('.')).substr(0, 100);
}

}  // namespace

void drop_empty(Facts& facts) {
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
}

Surroundings read_ci(const Variables& variable) {
  const auto* system =
      std::ranges::find_if(kCiSystems, [&](const CiSystem& row) { return !variable(row.sign).empty(); });
  if (system == std::end(kCiSystems)) return {};
  Surroundings found{.facts = system->read(variable)};
  const std::string project = project_named_after(found.facts.extract("repository").mapped());
  if (!project.empty()) found.project = project;
  drop_empty(found.facts);
  return found;
}

}  // namespace opflake::ci
