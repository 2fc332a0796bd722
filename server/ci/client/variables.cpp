#include "server/ci/client/variables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "server/ci/jenkins_names.hpp"
#include "server/ci/payload.hpp"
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

// "on" for a job that a clock or a person started.
std::string occasional_if(const std::string& cause, std::initializer_list<std::string_view> causes) {
  return std::ranges::count(causes, cause) ? "on" : "";
}

// A pull request from a fork's "main" is not on this repository's.
std::string github_branch(const Variables& variable, const json::value& event) {
  const std::string head = variable("GITHUB_HEAD_REF");
  const std::string source = text_at(event, "/pull_request/head/repo/full_name");
  if (!head.empty() && !source.empty() && source != variable("GITHUB_REPOSITORY"))
    return source.substr(0, source.find('/')) + ":" + head;
  return !head.empty() && head != variable("GITHUB_BASE_REF") ? head : variable("GITHUB_REF_NAME");
}

Facts github_facts(const Variables& variable, const json::value& event) {
  const std::string repository = variable("GITHUB_REPOSITORY");
  const std::string run = variable("GITHUB_RUN_ID");
  const std::string server = variable("GITHUB_SERVER_URL");
  const std::string cause = variable("GITHUB_EVENT_NAME");
  // That event checks out the base, unless the job says otherwise.
  const std::string head = cause == "pull_request_target" ? "" : text_at(event, "/pull_request/head/sha");
  return {{"repository", repository},
          {"commit", head.empty() ? variable("GITHUB_SHA") : head},
          {variable("GITHUB_REF_TYPE") == "tag" ? "tag" : "branch",
           cause == "pull_request_target" ? "" : github_branch(variable, event)},
          {"base_commit", text_at(event, "/pull_request/base/sha") + text_at(event, "/merge_group/base_sha")},
          {"base_branch", variable("GITHUB_BASE_REF") + local_branch(text_at(event, "/merge_group/base_ref"))},
          {"occasional", occasional_if(cause, {"schedule", "workflow_dispatch", "repository_dispatch"})},
          {"workflow", variable("GITHUB_WORKFLOW")},
          {"job", variable("GITHUB_JOB")},
          {"run", run},
          {"attempt", variable("GITHUB_RUN_ATTEMPT")},
          {"url", server.empty() ? "" : fmt::format("{}/{}/actions/runs/{}", server, repository, run)}};
}

Facts gitlab_facts(const Variables& variable, const json::value& /*event*/) {
  // Before 19.3 GitLab counts no retries, but each has a greater job id.
  const std::string attempt = attempt_after(variable("CI_JOB_RETRY_COUNT"));
  return {
      {"repository", first_set(variable, {"CI_PROJECT_NAME", "CI_PROJECT_PATH"})},
      {"commit", variable("CI_COMMIT_SHA")},
      {variable("CI_COMMIT_TAG").empty() ? "branch" : "tag", variable("CI_COMMIT_REF_NAME")},
      {"job", variable("CI_JOB_NAME")},
      {"run", variable("CI_PIPELINE_ID")},
      {"attempt", attempt.empty() ? variable("CI_JOB_ID") : attempt},
      {"base_commit", first_set(variable, {"CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA"})},
      {"base_branch", variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")},
      {"occasional", occasional_if(variable("CI_PIPELINE_SOURCE"), {"schedule", "web", "api", "trigger", "chat"})},
      {"started", variable("CI_JOB_STARTED_AT")},
      {"url", first_set(variable, {"CI_JOB_URL", "CI_PIPELINE_URL"})}};
}

Facts buildkite_facts(const Variables& variable, const json::value& /*event*/) {
  const std::string commit = variable("BUILDKITE_COMMIT");
  const std::string shard = variable("BUILDKITE_PARALLEL_JOB");
  return {{"repository", first_set(variable, {"BUILDKITE_REPO", "BUILDKITE_PIPELINE_SLUG"})},
          {"commit", commit == "HEAD" ? "" : commit},
          {"branch", variable("BUILDKITE_BRANCH")},
          {"tag", variable("BUILDKITE_TAG")},
          {"job", first_set(variable, {"BUILDKITE_LABEL", "BUILDKITE_STEP_KEY"}) + (shard.empty() ? "" : " " + shard)},
          {"run", variable("BUILDKITE_BUILD_ID")},
          {"attempt", attempt_after(variable("BUILDKITE_RETRY_COUNT"))},
          {"base_branch", variable("BUILDKITE_PULL_REQUEST_BASE_BRANCH")},
          {"occasional", occasional_if(variable("BUILDKITE_SOURCE"), {"schedule", "ui", "api"})},
          {"url", variable("BUILDKITE_BUILD_URL")}};
}

Facts teamcity_facts(const Variables& variable, const json::value& /*event*/) {
  return {{"repository", variable("TEAMCITY_PROJECT_NAME")},
          {"commit", first_set(variable, {"BUILD_VCS_NUMBER", "BUILD_VCS_NUMBER_*"})},
          {"job", variable("TEAMCITY_BUILDCONF_NAME")},
          {"run", variable("BUILD_NUMBER")},
          {"url", variable("BUILD_URL")}};
}

Facts jenkins_facts(const Variables& variable, const json::value& /*event*/) {
  const std::string tag = variable("TAG_NAME");
  const std::string branch = local_branch(first_set(variable, {"CHANGE_BRANCH", "BRANCH_NAME", "GIT_BRANCH"}));
  return {{"repository", variable("GIT_URL")},
          {"commit", variable("GIT_COMMIT")},
          {"branch", tag.empty() ? branch : ""},
          {"tag", tag},
          {"base_branch", variable("CHANGE_TARGET")},
          {"job", job_without_branch(variable("JOB_NAME"), variable("BRANCH_NAME"))},
          {"run", variable("BUILD_NUMBER")},
          {"url", variable("BUILD_URL")}};
}

struct CiSystem {
  const char* sign;
  Facts (*read)(const Variables&, const json::value&);
  bool keeps_workspace = false;
};

constexpr CiSystem kCiSystems[] = {{"GITHUB_ACTIONS", github_facts},
                                   {"GITLAB_CI", gitlab_facts},
                                   {"BUILDKITE_BUILD_ID", buildkite_facts},
                                   {"TEAMCITY_VERSION", teamcity_facts, true},
                                   {"JENKINS_URL", jenkins_facts, true}};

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

CiEnvironment read_ci(const Variables& variable, const json::value& event) {
  const auto* system =
      std::ranges::find_if(kCiSystems, [&](const CiSystem& row) { return !variable(row.sign).empty(); });
  if (system == std::end(kCiSystems)) return {};
  CiEnvironment found{.facts = system->read(variable, event), .keeps_workspace = system->keeps_workspace};
  const std::string project = project_named_after(found.facts.extract("repository").mapped());
  if (!project.empty()) found.project = project;
  drop_empty(found.facts);
  for (const char* name : {"base_commit", "base_branch"}) {
    if (const auto base = found.facts.extract(name)) found.base.push_back(base.mapped());
  }
  return found;
}

}  // namespace opflake::ci
