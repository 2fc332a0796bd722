#include <fmt/format.h>
#include <gmock/gmock.h>

#include "server/ci/payload.hpp"
#include "server/ci/signing.hpp"
#include "server/ci/webhook.hpp"
#include "server/system/digest.hpp"
#include "storage/json/time.hpp"
#include "tests/ci/stand_in.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test {
namespace {

using ci::text_at;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class GitHub : public testing::Test {
 protected:
  static constexpr const char* kSha = "5f1d0c2ab3e94877a1c06d2f9b8e7a6c5d4e3f21";

  GitHub() {
    api.on(statuses, {{.status = 201}});
    list_jobs({job(70, "ops", "failure")});
    list_artifacts({artifact(9, "reports", junit_of({{"gelu", wrong_result_text()}, {"relu", ""}}))});
  }

  // Serves its log too.
  json::object job(int id, const std::string& name, const std::string& conclusion,
                   const std::string& log = failing_pytest_log()) {
    api.on(fmt::format("GET /repos/acme/net/actions/jobs/{}/logs", id),
           {files.redirect_to(fmt::format("/log{}?sig=a%2Bb", id))});
    files.on_file(fmt::format("GET /log{}", id), log);
    return {{"id", id},
            {"name", name},
            {"conclusion", conclusion},
            {"started_at", "2026-03-01T10:00:00Z"},
            {"completed_at", "2026-03-01T10:09:00Z"}};
  }

  json::object artifact(int id, const std::string& name, const std::string& report) {
    api.on(fmt::format("GET /repos/acme/net/actions/artifacts/{}/zip", id),
           {files.redirect_to(fmt::format("/zip{}", id))});
    files.on_file(fmt::format("GET /zip{}", id), zip_of({{"junit.xml", report}}));
    return {
        {"id", id}, {"name", name}, {"created_at", "2026-03-01T10:08:00Z"}, {"archive_download_url", elsewhere.url()}};
  }

  static json::object listing(std::string_view key, const std::vector<json::object>& items) {
    return {{key, json::encode(items)}};
  }
  void list_jobs(const std::vector<json::object>& jobs, int attempt = 1) {
    api.on_json(fmt::format("{}/attempts/{}/jobs", run, attempt), listing("jobs", jobs));
  }
  void list_artifacts(const std::vector<json::object>& artifacts) {
    api.on_json(run + "/artifacts", listing("artifacts", artifacts));
  }

  json::object payload(const std::string& kind = "workflow_run", int attempt = 1) const {
    const json::object subject{{"id", kind == "workflow_run" ? 41 : 70},
                               {"run_id", 41},
                               {"run_attempt", attempt},
                               {"head_sha", kSha},
                               {"head_branch", "main"},
                               {"jobs_url", elsewhere.url()},
                               {"artifacts_url", elsewhere.url()}};
    return {{"action", "completed"},
            {kind, subject},
            {"repository", {{"full_name", "Acme/net"}, {"url", elsewhere.url()}}}};
  }

  Answer deliver(const std::string& body, const std::string& kind = "workflow_run",
                 std::string_view secret = "hook-secret") const {
    const std::string signature = "sha256=" + hex_of(ci::hmac_sha256(secret, body));
    return send_webhook(daemon, "github", {{"x-github-event", kind}, {"x-hub-signature-256", signature}}, body);
  }
  Answer deliver() const { return deliver(json::print(payload())); }

  std::string decision() const { return text_at(daemon.get(fmt::format("gate?commit={}", kSha)), "/decision"); }

  const std::string run = "GET /repos/acme/net/actions/runs/41";
  const std::string statuses = fmt::format("POST /repos/acme/net/statuses/{}", kSha);
  StandIn api;
  StandIn files;
  StandIn elsewhere;  // named by payloads, and never to be called
  Daemon daemon{{fmt::format(R"(public_url = "https://opflake.example"
[projects.demo.providers.github]
secret = "hook-secret"
repository = "acme/net"
token = "api-token"
post_status = true
jobs = '!(lint)'
api = "{}")",
                             api.url())}};
};

TEST_F(GitHub, ASignedWebhookLeadsToAFetchedArtifactAVerdictAndAStatus) {
  ASSERT_EQ(deliver().status, 202);
  const json::value status = await_status(api, statuses, "failure");
  EXPECT_EQ(status.at("context"), "opflake");
  EXPECT_EQ(text_at(status, "/target_url"), fmt::format("https://opflake.example/#/p/demo/release?commit={}", kSha));

  // The failure is in both the report and the log.
  await_delivery(daemon);
  const json::array runs = daemon.items("runs");
  ASSERT_THAT(runs, SizeIs(1));
  EXPECT_EQ(runs[0].at("counts"), json::parse(R"({"total": 2, "failed": 1, "skipped": 0})"));
  EXPECT_EQ(runs[0].at("job"), "ops");
  EXPECT_EQ(text_at(runs[0], "/machine/isa"), "avx2");
  const json::array findings = daemon.items(fmt::format("findings?commit={}", kSha));
  ASSERT_THAT(findings, SizeIs(1));
  EXPECT_EQ(text_at(findings[0], "/verdict/severity"), "wrong-result");

  for (const http::Request& request : api.requests()) EXPECT_EQ(request.header("authorization"), "Bearer api-token");
  for (const http::Request& request : files.requests()) EXPECT_EQ(request.header("authorization"), "");
  EXPECT_EQ(files.requests("GET /log70").at(0).query.at("sig"), "a+b");
  EXPECT_THAT(elsewhere.requests(), IsEmpty());
  EXPECT_FALSE(has_stored(daemon, "api-token"));

  EXPECT_EQ(deliver().json().at("outcome"), "duplicate");
  EXPECT_EQ(deliver("payload=" + http::escape(json::print(payload()))).json().at("outcome"), "duplicate");
  EXPECT_THAT(daemon.items("deliveries"), SizeIs(1));

  const json::object quarantine{{"test", "suite.gelu"},
                                {"owner", "ops"},
                                {"reason", "known"},
                                {"expires", format_time(Time::now() + std::chrono::days(1))}};
  daemon.post("quarantines", json::print(quarantine));
  await_status(api, statuses, "success");
}

TEST_F(GitHub, WhatIsNotSignedOrNotOursStoresNothing) {
  const std::string body = json::print(payload());
  EXPECT_EQ(deliver(body, "workflow_run", "another secret").status, 401);
  EXPECT_EQ(send_webhook(daemon, "github", {{"x-github-event", "workflow_run"}}, body).status, 401);
  EXPECT_EQ(send_webhook(daemon, "gitlab", {{"x-gitlab-token", ""}}, body).status, 401);
  EXPECT_EQ(send_webhook(daemon, "travis", {}, body).status, 404);
  EXPECT_EQ(deliver(R"({"zen": "Keep it simple."})", "ping").json().at("outcome"), "ignored");
  EXPECT_EQ(deliver(body.substr(0, 40)).status, 400);

  json::object changed = payload();
  changed["workflow_run"].at("id") = "41/../42";
  EXPECT_EQ(deliver(json::print(changed)).status, 400);
  changed = payload();
  changed["repository"].at("full_name") = "acme/other";
  EXPECT_THAT(deliver(json::print(changed)).body, HasSubstr("configured repository"));

  EXPECT_THAT(daemon.items("deliveries"), IsEmpty());
  EXPECT_EQ(daemon.items("webhooks"),
            json::parse(R"([{"provider": "github", "repository": "acme/net", "post_status": true}])"));
  const json::value page = daemon.get("webhooks");
  EXPECT_EQ(page.at("public_url"), "https://opflake.example");
  EXPECT_THAT(text_at(page, "/calls/0/detail"), HasSubstr("acme/other"));
  EXPECT_THAT(text_at(page, "/calls/3/detail"), HasSubstr("ping"));
  EXPECT_THAT(text_at(page, "/calls/4/detail"), HasSubstr("signature"));
  EXPECT_THAT(text_at(page, "/calls/6/detail"), HasSubstr("does not name this provider"));
  EXPECT_THAT(api.requests(), IsEmpty());
  EXPECT_FALSE(has_stored(daemon, kSha));
}

TEST_F(GitHub, PagesWaitsOutARateLimitAndGivesEachJobItsArtifact) {
  const http::Response first{
      .body = json::print(listing("jobs", {job(70, "ops (avx2)", "failure"), job(72, "lint", "failure", "E501")})),
      .headers = {{"link", fmt::format("<{}/?page=2>; rel=\"next\"", elsewhere.url())}}};
  const http::Response limited{
      .status = 403,
      .headers = {{"x-ratelimit-remaining", "0"}, {"x-ratelimit-reset", std::to_string(std::time(nullptr))}}};
  api.on(run + "/attempts/1/jobs", {limited, first});
  api.on_json(run + "/attempts/1/jobs?page=2",
              listing("jobs", {job(71, "ops (avx512)", "success", "ok"), job(73, "deploy", "skipped")}));
  list_artifacts({artifact(8, "reports-avx512", junit_of({{"gelu", ""}})),
                  artifact(9, "reports-avx2", junit_of({{"gelu", wrong_result_text()}}))});
  files.on("GET /zip8",
           {{.status = 503}, {.body = zip_of({{"junit.xml", junit_of({{"gelu", ""}})}, {"plot.png", "\x89PNG"}})}});

  deliver();
  EXPECT_THAT(text_at(await_delivery(daemon), "/notes/0"), HasSubstr("plot.png"));
  std::map<std::string, std::string> failed;
  for (const json::value& stored : daemon.items("runs")) {
    failed[text_at(stored, "/job")] += text_at(stored, "/counts/failed");
  }
  EXPECT_EQ(failed, (decltype(failed){{"ops (avx2)", "1"}, {"ops (avx512)", "0"}}));
  EXPECT_THAT(files.requests("GET /zip9"), SizeIs(1));  // not again when the other had to be retried
  EXPECT_THAT(elsewhere.requests(), IsEmpty());
}

TEST_F(GitHub, AnArtifactOfNoKnownJobStillCountsOnce) {
  list_jobs({job(70, "first", "failure"), job(71, "second", "success", "=== 2 passed in 0.1s ===")});
  deliver();
  await_delivery(daemon);
  EXPECT_THAT(daemon.items("findings"), SizeIs(1));
  EXPECT_EQ(daemon.items("runs").at(0).at("job"), "reports");
}

TEST_F(GitHub, AJobThatDiedBlocksUntilItsRetryPasses) {
  const json::object green = job(70, "ops", "success", "ok");
  list_jobs({green, job(71, "slow", "timed_out", "building")});
  list_artifacts({artifact(9, "ops", junit_of({{"gelu", ""}}))});
  deliver();
  await_status(api, statuses, "failure");
  EXPECT_EQ(text_at(daemon.items("findings").at(0), "/verdict/class"), "infrastructure");

  json::object retried = job(81, "slow", "success", "============ 3 passed in 0.10s ============\n");
  retried["started_at"] = "2026-03-01T11:00:00Z";
  list_jobs({job(80, "ops", "success", "ok"), retried}, 2);
  deliver(json::print(payload("workflow_run", 2)));
  await_status(api, statuses, "success");
  EXPECT_THAT(daemon.items("runs"), SizeIs(3));  // the job that was not repeated is not stored again
}

TEST_F(GitHub, APullRequestsStatusSetsAsideWhatItsBaseDoes) {
  const auto deliver_run = [&](int id, std::string_view commit, std::string_view branch, std::string_view cause) {
    const std::string path = fmt::format("GET /repos/acme/net/actions/runs/{}", id);
    api.on_json(path + "/attempts/1/jobs", listing("jobs", {job(id, "ops", "failure")}));
    api.on_json(path + "/artifacts", listing("artifacts", {}));
    api.on(fmt::format("POST /repos/acme/net/statuses/{}", commit), {{.status = 201}});
    json::object body = payload();
    body["workflow"] = {{"name", "CI"}};
    body["repository"].as_object()["default_branch"] = "main";
    body["workflow_run"] = {{"id", id},           {"name", "A title from run-name"},
                            {"head_sha", commit}, {"head_branch", branch},
                            {"event", cause},     {"pull_requests", json::parse(R"([{"base": {"ref": "main"}}])")}};
    deliver(json::print(body));
    await_delivery(daemon);
    return daemon.items(fmt::format("runs?commit={}", commit)).at(0);
  };
  const json::value nightly = deliver_run(50, "aaaaaaa", "main", "schedule");
  EXPECT_EQ(nightly.at("workflow"), "CI");
  EXPECT_EQ(nightly.at("occasional"), true);
  await_status(api, "POST /repos/acme/net/statuses/aaaaaaa", "failure");

  EXPECT_EQ(deliver_run(51, kSha, "innocent", "pull_request").at("occasional"), false);
  EXPECT_THAT(text_at(await_status(api, statuses, "success"), "/target_url"), HasSubstr("&base=main"));
  EXPECT_EQ(decision(), "block");
}

TEST_F(GitHub, ALogThatNeverComesHoldsUpNoOtherJob) {
  list_jobs({job(68, "stopped", "cancelled"), job(69, "late", "success", "=== 2 passed in 0.1s ==="),
             job(70, "ops", "failure")});
  list_artifacts({});
  files.on("GET /log68", {{.status = 404}});
  files.on("GET /log69", {{.status = 404}});
  deliver();
  wait_until("the other jobs", [&] { return daemon.items("runs").size() == 2; });
  EXPECT_THAT(daemon.items("findings?job=ops"), SizeIs(1));
  EXPECT_EQ(text_at(daemon.items("findings?job=stopped").at(0), "/verdict/class"), "infrastructure");

  files.on_file("GET /log69", "=== 2 passed in 0.1s ===");
  EXPECT_THAT(text_at(await_delivery(daemon), "/notes/0"), HasSubstr("stopped: the log"));
  EXPECT_THAT(daemon.items("runs"), SizeIs(3));
  EXPECT_THAT(files.requests("GET /log68"), SizeIs(1));
}

TEST_F(GitHub, AStatusLeavesOutTheEmojiThatGitHubRefuses) {
  ci::dialect_of(ci::Provider::github)
      .post_status(ci::Api(api.url() + "/repos/acme/net", {}, {}), {.commit = kSha},
                   {.description = "The job 🧪tests ✓ naïve 🚀"});
  EXPECT_EQ(await_status(api, statuses, "pending").at("description"), "The job tests ✓ naïve ");
}

TEST_F(GitHub, ADeliveryThatStoredNothingSaysWhy) {
  list_jobs({job(70, "lint", "success", "ok")});
  list_artifacts({});
  deliver();
  EXPECT_THAT(text_at(await_delivery(daemon), "/notes/0"), HasSubstr("matches none of its jobs"));
}

TEST_F(GitHub, AFailedFetchIsVisibleBlocksAndCanBeRetriedOrDismissed) {
  daemon.upload(junit_of({{"relu", ""}}), fmt::format("commit={}", kSha));
  api.on(run + "/artifacts", {{.status = 401}});
  const std::string delivery = "deliveries/" + text_at(deliver().json(), "/id");
  EXPECT_THAT(text_at(await_delivery(daemon, "failed"), "/error"), HasSubstr("answered 401"));
  EXPECT_THAT(daemon.items("deliveries?state=failed"), SizeIs(1));
  EXPECT_EQ(decision(), "block");

  EXPECT_EQ(daemon.call("DELETE", delivery).status, 200);
  EXPECT_EQ(decision(), "pass");

  list_artifacts({});
  daemon.post(delivery + "/retry");
  EXPECT_THAT(await_delivery(daemon).at("runs").as_array(), SizeIs(1));
  daemon.await_replays();
  EXPECT_EQ(decision(), "block");  // from the log alone
  EXPECT_EQ(daemon.call("POST", delivery + "/retry").status, 400);
}

TEST_F(GitHub, AFinishedJobWaitsForItsRunThroughARestart) {
  daemon.upload(junit_of({{"relu", ""}}), fmt::format("commit={}", kSha));
  api.on_json(run + "/attempts/1", {{"status", "in_progress"}});
  EXPECT_EQ(deliver(json::print(payload("workflow_job")), "workflow_job").status, 202);
  wait_until("a first try", [&] { return daemon.items("deliveries").at(0).at("error") != ""; });
  EXPECT_EQ(decision(), "pending");

  api.on(run + "/artifacts", {{.status = 429, .headers = {{"retry-after", "1"}}}});
  EXPECT_EQ(deliver().status, 200);
  daemon.kill();
  list_artifacts({});
  daemon.start();
  await_delivery(daemon);
  EXPECT_THAT(daemon.items("findings"), SizeIs(1));
}

}  // namespace
}  // namespace opflake::test
