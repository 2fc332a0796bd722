#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "server/ci/payload.hpp"
#include "server/ci/providers/dialects.hpp"
#include "server/ci/signing.hpp"
#include "server/system/digest.hpp"
#include "storage/json/base64.hpp"
#include "storage/model/words.hpp"

namespace opflake::ci {
namespace gitlab {
namespace {

// A signing token signs the request. Any other secret is sent as it is.
bool authenticate(const Webhook& webhook, std::string_view secret) {
  constexpr std::string_view kSigningToken = "whsec_";
  if (!secret.starts_with(kSigningToken)) return matches_secret(field(webhook.headers, "x-gitlab-token"), secret);
  const std::string key = from_base64(std::string(secret.substr(kSigningToken.size()))).value_or("");
  const std::string timestamp = field(webhook.headers, "webhook-timestamp");
  if (key.empty() || !is_fresh(timestamp, webhook.received)) return false;
  const std::string message = fmt::format("{}.{}.{}", field(webhook.headers, "webhook-id"), timestamp, webhook.body);
  const std::string expected = "v1," + to_base64(hmac_sha256(key, message));
  const std::string signatures = field(webhook.headers, "webhook-signature");
  return std::ranges::any_of(std::views::split(signatures, ' '), [&](const auto& signature) {
    return matches_secret({signature.begin(), signature.end()}, expected);
  });
}

bool has_ended(std::string_view status) { return is_among(status, {"success", "failed", "canceled"}); }

bool is_child(const json::value& pipeline) { return text_at(pipeline, "/source") == "parent_pipeline"; }

void take_as_root(Event& event, const json::value& pipeline) {
  event.root = id_at(pipeline, "/id");
  event.occasional = is_among(text_at(pipeline, "/source"), {"schedule", "web", "api", "trigger", "chat"});
}

void require_project(const ProviderSettings& settings, const json::value& payload, std::string_view id_pointer) {
  const bool by_id = whole_number(settings.repository).has_value();
  // A job's webhook from before GitLab 16 does not give the project's path.
  const std::string named = label_at(payload, by_id ? id_pointer : "/project/path_with_namespace");
  if (!named.empty()) require_repository(settings, named);
}

std::optional<Event> read_event(const Webhook& /*webhook*/, const json::value& payload,
                                const ProviderSettings& settings) {
  const std::string kind = text_at(payload, "/object_kind");
  const bool one_job = kind == "build";
  if (!one_job && kind != "pipeline") return std::nullopt;
  const std::string at = one_job ? "" : "/object_attributes";
  const std::string status = text_at(payload, one_job ? "/build_status" : at + "/status");
  // A pipeline that stops at a manual job has run everything else.
  if (!has_ended(status) && (one_job || status != "manual")) return std::nullopt;
  require_project(settings, payload, one_job ? "/project_id" : "/project/id");

  Event event{.commit = commit_at(payload, at + "/sha"),
              .run = id_at(payload, one_job ? "/pipeline_id" : at + "/id"),
              .job = one_job ? id_at(payload, "/build_id") : "",
              .url = link_at(payload, at + "/url")};
  (text_at(payload, at + "/tag") == "true" ? event.tag : event.branch) = label_at(payload, at + "/ref");
  event.base = label_at(payload, "/merge_request/target_branch");
  if (!one_job && !is_child(payload.at("object_attributes"))) {
    take_as_root(event, payload.at("object_attributes"));
  } else if (!text_at(payload, "/source_pipeline/pipeline_id").empty()) {
    event.parent = id_at(payload, "/source_pipeline/pipeline_id");
  }
  // A pipeline ends again, under the same id, after each retry or manual job.
  std::string ended;
  for (const json::value& build : list_at(payload, "/builds")) {
    if (has_ended(text_at(build, "/status"))) ended += id_at(build, "/id") + " ";
  }
  event.key = event.run + "/" + (one_job ? event.job : hex_of(hmac_sha256("jobs", ended)));
  return event;
}

Api connect(const ProviderSettings& settings, std::stop_token stop) {
  std::string base = api_address(settings, "https://gitlab.com");
  if (!base.ends_with("/api/v4")) base += "/api/v4";
  http::Headers headers;
  if (!settings.token.empty()) headers["private-token"] = settings.token;
  return {base + "/projects/" + http::escape(settings.repository), headers, std::move(stop)};
}

bool leads_to(const Api& api, const std::string& pipeline, const std::string& child, int levels) {
  if (levels == 0) return false;
  return std::ranges::any_of(api.list(fmt::format("/pipelines/{}/bridges", pipeline)), [&](const json::value& bridge) {
    // Another project's pipeline is not below this API's address.
    const std::string project = text_at(bridge, "/downstream_pipeline/project_id");
    if (text_at(bridge, "/downstream_pipeline/id").empty() || project != text_at(bridge, "/pipeline/project_id")) {
      return false;
    }
    const std::string next = id_at(bridge, "/downstream_pipeline/id");
    return next == child || leads_to(api, next, child, levels - 1);
  });
}

// A pipeline does not name its parent, so where the webhook does not, the root is found from above. A commit's list of
// pipelines leaves the children out.
json::value root_pipeline(const Api& api, const Event& event) {
  constexpr int kMostChildLevels = 2;  // GitLab's own limit
  json::value own = api.find("/pipelines/" + event.run);
  if (!own.is_null() && !is_child(own)) return own;
  if (!event.parent.empty()) {
    json::value parent = api.find("/pipelines/" + event.parent);
    if (parent.is_null()) return json::object{{"id", event.parent}};
    if (!is_child(parent)) return parent;
  } else if (own.is_null()) {
    return json::object{{"id", event.run}};
  }
  for (const json::value& listed : api.list("/pipelines?sha=" + event.commit)) {
    if (leads_to(api, id_at(listed, "/id"), event.run, kMostChildLevels)) return listed;
  }
  return nullptr;
}

// A child pipeline takes no status, and only the root knows what started it all.
void describe_root(const Api& api, Event& event) {
  const json::value root = root_pipeline(api, event);
  if (root.is_null()) return;
  constexpr std::string_view kRequest = "refs/merge-requests/";
  const std::string ref = text_at(root, "/ref");
  if (event.base.empty() && ref.starts_with(kRequest)) {
    const std::string number = ref.substr(kRequest.size(), ref.rfind('/') - kRequest.size());
    const json::value request = api.find("/merge_requests/" + http::escape(number));
    event.base = label_at(request, "/target_branch");
    if (event.branch == ref && !request.is_null()) event.branch = label_at(request, "/source_branch");
  }
  take_as_root(event, root);
}

std::vector<CiJob> list_jobs(const Api& api, const ProviderSettings& /*settings*/, Event& event) {
  if (event.root.empty()) describe_root(api, event);
  const json::array all = api.list(fmt::format("/pipelines/{}/jobs?include_retried=true", event.run));
  std::map<std::optional<std::int64_t>, const json::value*> oldest_first;
  for (const json::value& listed : all) oldest_first[whole_number(id_at(listed, "/id"))] = &listed;

  std::map<std::string, int> attempts;
  std::vector<CiJob> jobs;
  for (const json::value* listed : std::views::values(oldest_first)) {
    const std::string id = id_at(*listed, "/id");
    const std::string status = text_at(*listed, "/status");
    CiJob job{.id = id,
              .name = label_at(*listed, "/name"),
              .started = time_at(*listed, "/started_at"),
              .url = link_at(*listed, "/web_url"),
              .log = fmt::format("/jobs/{}/trace", id)};
    job.attempt = ++attempts[job.name];
    if (id == event.job && !has_ended(status)) throw Unavailable("the provider does not yet list the job as ended");
    if (!has_ended(status) || (!event.job.empty() && id != event.job)) continue;
    if (status != "success" && text_at(*listed, "/allow_failure") != "true") {
      const std::string reason = label_at(*listed, "/failure_reason");
      job.failure = reason.empty() ? status : reason;
    }
    const std::string archive = label_at(*listed, "/artifacts_file/filename");
    if (!archive.empty()) job.artifacts.push_back({archive, fmt::format("/jobs/{}/artifacts", id)});
    jobs.push_back(std::move(job));
  }
  if (jobs.empty() && !event.job.empty()) throw Unavailable("the provider does not list the job in its pipeline");
  return jobs;
}

void post_status(const Api& api, const Event& event, const Status& status) {
  const std::string_view state = status.state == StatusState::failure ? "failed" : name_of(status.state);
  json::object body{{"state", state}, {"name", "opflake"}, {"description", status.description}};
  // Without one, GitLab takes the commit's newest.
  if (const auto pipeline = whole_number(event.root)) body["pipeline_id"] = *pipeline;
  if (!status.url.empty() && status.url.size() <= 255) body["target_url"] = status.url;
  api.post("/statuses/" + event.commit, body);
}

}  // namespace
}  // namespace gitlab

ProviderDialect gitlab_dialect() {
  return {gitlab::authenticate, gitlab::read_event, gitlab::connect, gitlab::list_jobs, gitlab::post_status};
}

}  // namespace opflake::ci
