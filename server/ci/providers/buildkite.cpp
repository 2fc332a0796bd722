#include <fmt/format.h>

#include "server/ci/payload.hpp"
#include "server/ci/providers/dialects.hpp"
#include "server/ci/signing.hpp"
#include "server/system/digest.hpp"
#include "storage/model/words.hpp"

namespace opflake::ci {
namespace buildkite {
namespace {

// Artifacts come one file at a time, so without a pattern only those that may be reports are downloaded.
constexpr const char* kLikelyReports = "*.@(xml|json|xml.gz|xml.zst)";

// The value of `name` in "timestamp=1,signature=ab".
std::string part_of(const std::string& header, const std::string& name) {
  const std::size_t at = header.find(name + "=");
  if (at == std::string::npos) return "";
  const std::size_t start = at + name.size() + 1;
  return header.substr(start, header.find(',', start) - start);
}

bool authenticate(const Webhook& webhook, std::string_view secret) {
  const std::string header = field(webhook.headers, "x-buildkite-signature");
  if (header.empty()) return matches_secret(field(webhook.headers, "x-buildkite-token"), secret);
  const std::string timestamp = part_of(header, "timestamp");
  return is_fresh(timestamp, webhook.received) &&
         matches_secret(part_of(header, "signature"),
                        hex_of(hmac_sha256(secret, fmt::format("{}.{}", timestamp, webhook.body))));
}

std::optional<Event> read_event(const Webhook& /*webhook*/, const json::value& payload,
                                const ProviderSettings& settings) {
  const std::string kind = text_at(payload, "/event");
  const bool one_job = kind == "job.finished";
  if (!one_job && kind != "build.finished") return std::nullopt;
  const std::string organisation = settings.repository.substr(0, settings.repository.find('/'));
  require_repository(settings, organisation + "/" + label_at(payload, "/pipeline/slug"));
  Event event{.commit = commit_at(payload, "/build/commit"),
              .branch = label_at(payload, "/build/branch"),
              .tag = label_at(payload, "/build/tag"),
              .run = id_at(payload, "/build/number"),
              .job = one_job ? id_at(payload, "/job/id") : "",
              .url = link_at(payload, "/build/web_url")};
  // A build finishes again after each retry.
  event.key = event.run + "/" + (one_job ? event.job : label_at(payload, "/build/finished_at"));
  return event;
}

Api connect(const ProviderSettings& settings, std::stop_token stop) {
  std::string base = api_address(settings, "https://api.buildkite.com");
  if (!base.ends_with("/v2")) base += "/v2";
  const std::size_t slash = settings.repository.find('/');
  return {fmt::format("{}/organizations/{}/pipelines/{}", base, http::escape(settings.repository.substr(0, slash)),
                      http::escape(settings.repository.substr(slash + 1))),
          {{"authorization", "Bearer " + settings.token}},
          std::move(stop)};
}

std::vector<Artifact> reports_among(const json::array& artifacts, const std::string& job, const std::string& job_path,
                                    const ProviderSettings& settings) {
  const std::string pattern = settings.artifacts == "*" ? kLikelyReports : settings.artifacts;
  std::vector<Artifact> reports;
  for (const json::value& artifact : artifacts) {
    if (text_at(artifact, "/job_id") != job || text_at(artifact, "/state") != "finished") continue;
    const std::string name = label_at(artifact, "/path");
    if (!matches_pattern(pattern, name)) continue;
    reports.push_back({name, fmt::format("{}/artifacts/{}/download", job_path, id_at(artifact, "/id"))});
  }
  return reports;
}

std::vector<CiJob> list_jobs(const Api& api, const ProviderSettings& settings, Event& event) {
  const std::string build_path = "/builds/" + event.run;
  const json::value build = api.get(build_path + "?include_retried_jobs=true");
  if (event.commit.empty()) event.commit = commit_at(build, "/commit");  // the webhook may have said "HEAD"
  event.occasional = is_among(text_at(build, "/source"), {"schedule", "ui", "api"});
  const json::array artifacts = api.list(build_path + (event.job.empty() ? "" : "/jobs/" + event.job) + "/artifacts");

  std::vector<CiJob> jobs;
  for (const json::value& listed : list_at(build, "/jobs")) {
    if (text_at(listed, "/type") != "script") continue;
    const std::string id = id_at(listed, "/id");
    const std::string state = text_at(listed, "/state");
    const bool failed = is_among(state, {"failed", "timed_out", "canceled", "expired"});
    if (id == event.job && state == "running") throw Unavailable("the provider does not yet list the job as ended");
    if ((!failed && state != "passed") || (!event.job.empty() && id != event.job)) continue;

    const std::string path = fmt::format("{}/jobs/{}", build_path, id);
    CiJob job{.id = id,
              .name = label_at(listed, "/name"),
              .attempt = whole_number<std::uint16_t>(text_at(listed, "/retries_count")).value_or(0) + 1,
              .started = time_at(listed, "/started_at"),
              .url = link_at(listed, "/web_url"),
              .failure = failed && text_at(listed, "/soft_failed") != "true" ? state : "",
              .log = path + "/log.txt"};
    const std::string shard = label_at(listed, "/parallel_group_index");
    if (!shard.empty()) job.name += " " + shard;
    job.artifacts = reports_among(artifacts, id, path, settings);
    jobs.push_back(std::move(job));
  }
  return jobs;
}

}  // namespace
}  // namespace buildkite

ProviderDialect buildkite_dialect() {
  return {buildkite::authenticate, buildkite::read_event, buildkite::connect, buildkite::list_jobs};
}

}  // namespace opflake::ci
