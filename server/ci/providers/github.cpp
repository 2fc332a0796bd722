#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "server/ci/payload.hpp"
#include "server/ci/providers/dialects.hpp"
#include "server/ci/signing.hpp"
#include "server/system/digest.hpp"
#include "storage/model/words.hpp"

namespace opflake::ci {
namespace github {
namespace {

bool authenticate(const Webhook& webhook, std::string_view secret) {
  return matches_secret(field(webhook.headers, "x-hub-signature-256"),
                        "sha256=" + hex_of(hmac_sha256(secret, webhook.body)));
}

// A fork's "main" is not this repository's.
std::string branch_of(const json::value& run, const ProviderSettings& settings) {
  const std::string head = label_at(run, "/head_repository/full_name");
  const bool fork = !head.empty() && !boost::iequals(head, settings.repository);
  return (fork ? head.substr(0, head.find('/')) + ":" : "") + label_at(run, "/head_branch");
}

// A run lists every open pull request with its head, those in other people's forks too, but none that comes from a
// fork.
std::string base_of(const json::value& run) {
  constexpr std::string_view kQueue = "gh-readonly-queue/";  // then "BASE/pr-NUMBER-HASH"
  const std::string head = label_at(run, "/head_branch");
  if (text_at(run, "/event") == "merge_group" && head.starts_with(kQueue)) {
    return head.substr(kQueue.size(), head.rfind('/') - kQueue.size());
  }
  const std::string repository = text_at(run, "/repository/id");
  for (const json::value& request : list_at(run, "/pull_requests")) {
    const std::string target = text_at(request, "/base/repo/id");
    if (repository.empty() || target.empty() || target == repository) return label_at(request, "/base/ref");
  }
  return "";
}

// With `run-name`, a run is no longer named after its workflow.
void describe_run(Event& event, const json::value& run, std::string workflow, const ProviderSettings& settings) {
  if (workflow.empty()) workflow = label_at(run, "/name");
  event.workflow = workflow.empty() ? label_at(run, "/path") : std::move(workflow);
  event.branch = branch_of(run, settings);
  const std::string cause = text_at(run, "/event");
  event.occasional = is_among(cause, {"schedule", "workflow_dispatch", "repository_dispatch"});
  if (is_among(cause, {"pull_request", "pull_request_target", "merge_group", "push"})) event.base = base_of(run);
}

// Artifacts belong to a run and not to a job, so a finished job only says which run to wait for.
std::optional<Event> read_event(const Webhook& webhook, const json::value& payload, const ProviderSettings& settings) {
  const std::string kind = field(webhook.headers, "x-github-event");
  const bool whole_run = kind == "workflow_run";
  if ((!whole_run && kind != "workflow_job") || text_at(payload, "/action") != "completed") return std::nullopt;
  require_repository(settings, label_at(payload, "/repository/full_name"));
  const std::string at = "/" + kind;
  Event event{.commit = commit_at(payload, at + "/head_sha"),
              .run = id_at(payload, at + (whole_run ? "/id" : "/run_id")),
              .attempt = whole_number<std::uint16_t>(text_at(payload, at + "/run_attempt")).value_or(1),
              .url = link_at(payload, at + "/html_url"),
              .finished = whole_run};
  describe_run(event, payload.at(kind), label_at(payload, whole_run ? "/workflow/name" : at + "/workflow_name"),
               settings);
  // What is pushed to the default branch has been merged, whatever pull request leads on from there.
  if (event.branch == label_at(payload, "/repository/default_branch")) event.base.clear();
  event.key = fmt::format("{}/{}", event.run, event.attempt);
  return event;
}

Api connect(const ProviderSettings& settings, std::stop_token stop) {
  http::Headers headers{{"accept", "application/vnd.github+json"}, {"x-github-api-version", "2022-11-28"}};
  if (!settings.token.empty()) headers["authorization"] = "Bearer " + settings.token;
  return {api_address(settings, "https://api.github.com") + "/repos" + escaped_path(settings.repository, "/"), headers,
          std::move(stop)};
}

std::set<std::string> words_of(const std::string& name) {
  std::set<std::string> words;
  boost::split(words, boost::to_lower_copy(name), !boost::is_alnum());
  words.erase("");
  return words;
}

struct TimedJob {
  CiJob job;
  std::optional<Time> ended;

  bool was_running(std::optional<Time> time) const {
    constexpr std::chrono::seconds kClockSlack{2};
    if (!time || !job.started || !ended) return true;
    return *job.started <= *time + kClockSlack && *time <= *ended + kClockSlack;
  }
};

// The share of their words that two names have in common.
double likeness(const std::string& one, const std::string& other) {
  const std::set<std::string> ours = words_of(one);
  const std::set<std::string> theirs = words_of(other);
  const double shared = std::ranges::count_if(ours, [&](const std::string& word) { return theirs.contains(word); });
  return shared > 0 ? shared / (ours.size() + theirs.size() - shared) : 0;
}

// The only job that was running, or else the one whose name is most like the artifact's. None where there is a tie.
CiJob* likeliest_maker(const std::vector<CiJob*>& running, const std::string& artifact) {
  if (running.size() == 1) return running.front();
  CiJob* best = nullptr;
  double best_likeness = 0;
  for (CiJob* job : running) {
    const double its_likeness = likeness(job->name, artifact);
    if (its_likeness < best_likeness) continue;
    best = its_likeness > best_likeness ? job : nullptr;
    best_likeness = its_likeness;
  }
  return best;
}

std::vector<TimedJob> jobs_of(const Api& api, const std::string& attempt_path, const Event& event) {
  std::vector<TimedJob> jobs;
  for (const json::value& listed : api.list(attempt_path + "/jobs", "/jobs")) {
    const std::string conclusion = label_at(listed, "/conclusion");
    if (conclusion.empty() || conclusion == "skipped") continue;
    CiJob job{.name = label_at(listed, "/name"),
              .attempt = event.attempt,
              .started = time_at(listed, "/started_at"),
              .url = link_at(listed, "/html_url"),
              .failure = conclusion == "success" || conclusion == "neutral" ? "" : conclusion,
              .log = fmt::format("/actions/jobs/{}/logs", id_at(listed, "/id"))};
    // A later attempt lists the jobs that it did not repeat under new ids, but with their old times.
    job.id = fmt::format("{}/{}/{}", event.run, job.name, job.started ? text_at(listed, "/started_at") : job.log);
    jobs.push_back({std::move(job), time_at(listed, "/completed_at")});
  }
  return jobs;
}

std::vector<CiJob> list_jobs(const Api& api, const ProviderSettings& settings, Event& event) {
  const std::string attempt_path = fmt::format("/actions/runs/{}/attempts/{}", event.run, event.attempt);
  if (!event.finished) {
    const json::value run = api.get(attempt_path);
    if (text_at(run, "/status") != "completed") {
      throw NotYet("the workflow run has not finished", std::chrono::minutes(2));
    }
    const json::value workflow = api.find("/actions/workflows/" + http::escape(text_at(run, "/workflow_id")));
    describe_run(event, run, label_at(workflow, "/name"), settings);
    if (text_at(run, "/event") == "push") event.base.clear();  // the run does not say which branch is the default
    event.finished = true;
  }
  if (settings.post_status && event.base.empty() && event.branch.find(':') != std::string::npos) {
    event.base = label_at(api.find("/pulls?state=open&head=" + http::escape(event.branch)), "/0/base/ref");
  }
  std::vector<TimedJob> timed = jobs_of(api, attempt_path, event);
  std::vector<CiJob> jobs;
  for (const json::value& listed : api.list(fmt::format("/actions/runs/{}/artifacts", event.run), "/artifacts")) {
    const Artifact artifact{label_at(listed, "/name"), fmt::format("/actions/artifacts/{}/zip", id_at(listed, "/id"))};
    if (!matches_pattern(settings.artifacts, artifact.name)) continue;
    const std::optional<Time> created = time_at(listed, "/created_at");
    std::vector<CiJob*> running;
    for (TimedJob& candidate : timed) {
      if (candidate.was_running(created)) running.push_back(&candidate.job);
    }
    if (CiJob* maker = likeliest_maker(running, artifact.name)) {
      maker->artifacts.push_back(artifact);
    } else if (!running.empty() || event.attempt == 1) {  // otherwise it is an earlier attempt's
      jobs.push_back({.id = artifact.path,
                      .name = artifact.name,
                      .attempt = event.attempt,
                      .started = created,
                      .url = event.url,
                      .artifacts = {artifact}});
    }
  }
  for (TimedJob& each : timed) jobs.push_back(std::move(each.job));
  return jobs;
}

// GitHub refuses a description with a character above U+FFFF, as most emoji are.
std::string without_wide_characters(std::string_view text) {
  std::string narrow;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (static_cast<unsigned char>(text[at]) >= 0xF0) {
      at += 3;
    } else {
      narrow += text[at];
    }
  }
  return narrow;
}

void post_status(const Api& api, const Event& event, const Status& status) {
  json::object body{{"state", name_of(status.state)},
                    {"context", "opflake"},
                    {"description", without_wide_characters(status.description)}};
  if (!status.url.empty()) body["target_url"] = status.url;
  api.post("/statuses/" + event.commit, body);
}

}  // namespace
}  // namespace github

ProviderDialect github_dialect() {
  return {github::authenticate, github::read_event, github::connect, github::list_jobs, github::post_status};
}

}  // namespace opflake::ci
