#include "server/ci/client/environment.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "server/ci/payload.hpp"
#include "server/ingest/upload.hpp"
#include "server/system/files.hpp"
#include "server/system/process.hpp"

namespace opflake::ci {
namespace {

std::string first_set(const Variables& variable, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value = variable(name); !value.empty()) return value;
  }
  return "";
}

std::string attempt_after(const std::string& retries) {
  const auto count = whole_number(retries);
  return count ? std::to_string(static_cast<std::uint64_t>(*count) + 1) : "";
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

std::string ask_git(std::vector<std::string> arguments) try {
  arguments.insert(arguments.begin(), "git");
  const Captured answer = capture({.argv = std::move(arguments)}, std::chrono::seconds(10));
  return answer.exit.status == 0 ? answer.out.substr(0, answer.out.find('\n')) : "";
} catch (const InputError&) {
  return "";  // git is not installed
}

void drop_empty(Facts& facts) {
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
}

std::string from_environment(const char* name) {
  const std::string_view wanted = name;
  if (!wanted.ends_with('*')) {
    const char* value = std::getenv(name);
    return value ? value : "";
  }
  std::vector<std::string_view> values;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with(wanted.substr(0, wanted.size() - 1))) values.push_back(text.substr(text.find('=') + 1));
  }
  return values.size() == 1 ? std::string(values.front()) : "";
}

}  // namespace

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

Surroundings find_surroundings(const std::string& commit) {
  Surroundings found = read_ci(from_environment);
  Facts& facts = found.facts;
  const bool has_ref = facts.contains("branch") || facts.contains("tag");
  if (!commit.empty()) facts["commit"] = commit;
  if (facts.contains("commit") && has_ref) return found;
  const std::string head = ask_git({"rev-parse", "--verify", "--quiet", "HEAD"});
  // The checkout's branch says nothing of another commit.
  if (facts.try_emplace("commit", head).first->second == head && !has_ref) {
    facts["branch"] = ask_git({"symbolic-ref", "--short", "--quiet", "HEAD"});
  }
  drop_empty(facts);
  return found;
}

Facts this_machine() {
  std::string text = std::filesystem::exists("/proc/cpuinfo") ? read_file("/proc/cpuinfo") : "";
  text.resize(std::min(text.size(), text.find("\n\n")));  // the first processor
  for (char** entry = environ; *entry; ++entry) {
    // Only the switches that the reader knows have any effect, and no variable is sent.
    const std::string_view variable = *entry;
    if (variable.size() < 100 && variable.find_first_of(" \n") == std::string_view::npos)
      text.append("\nexport ").append(variable);
  }
  const Machine machine = ingest::read_machine(text + "\n");
  Facts facts{{"cpu", machine.cpu}, {"vendor", machine.vendor}};
  if (machine.isa) facts["isa"] = name_of(*machine.isa);
  if (machine.onednn) facts["onednn"] = *machine.onednn ? "on" : "off";
  drop_empty(facts);
  return facts;
}

std::string local_branch(std::string ref) {
  for (std::string_view prefix : {"refs/heads/", "refs/remotes/", "origin/"}) {
    if (ref.starts_with(prefix)) ref.erase(0, prefix.size());
  }
  return ref;
}

std::string job_without_branch(std::string job, const std::string& branch) {
  const std::string ending = "/" + http::escape(branch);
  if (job.ends_with(ending)) job.resize(job.size() - ending.size());
  return job;
}

}  // namespace opflake::ci
