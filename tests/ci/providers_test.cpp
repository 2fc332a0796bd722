#include <fmt/format.h>
#include <gmock/gmock.h>

#include "server/ci/payload.hpp"
#include "server/ci/providers/jenkins_build.hpp"
#include "server/ci/retry.hpp"
#include "server/ci/signing.hpp"
#include "server/ci/webhook.hpp"
#include "tests/ci/stand_in.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test {
namespace {

using ci::Provider;
using ci::text_at;
using testing::HasSubstr;
using testing::SizeIs;

DaemonOptions configured(Provider provider, const StandIn& api, std::string_view repository,
                         std::string_view more = "") {
  return {
      fmt::format("[projects.demo.providers.{}]\nsecret = 'hook-secret'\ntoken = 'bot:api-token'\napi = "
                  "'{}/'\nrepository = '{}'\n{}",
                  name_of(provider), api.url(), repository, more)};
}

TEST(Webhooks, ProveThemselvesInEachProvidersWay) {
  struct Row {
    Provider provider;
    std::string secret;
    http::Headers headers;
    bool signs_body;
    bool signs_time;
    http::Headers query;
  };
  // The first is GitHub's published example. The other signatures were made with `openssl dgst -sha256 -hmac`.
  const std::vector<Row> rows{
      {Provider::github,
       "It's a Secret to Everybody",
       {{"x-hub-signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}},
       true},
      {Provider::gitlab, "plain", {{"x-gitlab-token", "plain"}}},
      {Provider::gitlab,
       "whsec_c2lnbmluZy1rZXk=",
       {{"webhook-id", "m1"},
        {"webhook-timestamp", "1700000000"},
        {"webhook-signature", "v1,b2xk v1,9Nf5fJqEAPPovAaKgYUbYYJ/7jrF5X7rxFXAfd7JmXQ="}},
       true,
       true},
      {Provider::jenkins, "plain", {{"authorization", "Basic amVua2luczpwbGFpbg=="}}},
      {Provider::jenkins, "plain", {}, false, false, {{"token", "plain"}}},
      {Provider::buildkite, "plain", {{"x-buildkite-token", "plain"}}},
      {Provider::buildkite,
       "plain",
       {{"x-buildkite-signature",
         "timestamp=1700000000,signature=f9a1cd428a8069bfa793a5fe04c8d490d890383dec5b7006556976188cd608be"}},
       true,
       true},
  };
  const Time sent{1'700'000'000'000};
  for (const Row& row : rows) {
    SCOPED_TRACE(&row - rows.data());
    const auto authenticate = ci::dialect_of(row.provider).authenticate;
    const ci::Webhook good{row.headers, row.query, "Hello, World!", sent};
    EXPECT_TRUE(authenticate(good, row.secret));
    EXPECT_FALSE(authenticate(good, "whsec_b3RoZXI="));
    EXPECT_FALSE(authenticate(good, row.secret.substr(1)));
    EXPECT_FALSE(authenticate({.body = good.body, .received = sent}, row.secret));
    EXPECT_FALSE(authenticate({.body = good.body, .received = sent}, ""));
    EXPECT_NE(authenticate({row.headers, row.query, "Hello, World?", sent}, row.secret), row.signs_body);
    EXPECT_NE(authenticate({row.headers, row.query, good.body, sent + std::chrono::minutes(6)}, row.secret),
              row.signs_time);
  }
}

TEST(Webhooks, SettingsThatCannotWorkAreRefusedByName) {
  const std::vector<std::tuple<Provider, ci::ProviderSettings, std::string>> rows{
      {Provider::github, {.repository = "a/b"}, "secret"},
      {Provider::github, {.secret = "s", .repository = "b"}, "OWNER/NAME"},
      {Provider::gitlab, {.secret = "s", .api = "gitlab.example", .repository = "7"}, "api must be"},
      {Provider::gitlab, {.secret = "s", .repository = "7", .post_status = true}, "needs a token"},
      {Provider::jenkins, {.secret = "s", .repository = "ops"}, "api is required"},
      {Provider::buildkite, {.secret = "s", .repository = "a/b", .token = "t", .post_status = true}, "post_status"},
  };
  for (const auto& row : rows) {
    EXPECT_THAT([&] { ci::check_settings("demo", get<0>(row), get<1>(row)); },
                testing::ThrowsMessage<InputError>(HasSubstr(get<2>(row))));
  }
}

TEST(Retries, ReadEachWayOfAskingForAPause) {
  const auto seconds = [](const http::Reply& reply) {
    return ci::asked_wait(reply).value_or(std::chrono::seconds(0)).count();
  };
  EXPECT_EQ(seconds({503, {{"retry-after", "7"}}}), 7);
  EXPECT_EQ(seconds({503, {{"retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"}}}), 3600);
  EXPECT_EQ(seconds({429, {{"ratelimit-remaining", "0"}, {"ratelimit-reset", "42"}}}), 42);
  EXPECT_EQ(seconds({403, {}, "You have exceeded a secondary rate limit."}), 60);
  EXPECT_FALSE(ci::is_transient({403, {{"x-ratelimit-remaining", "4999"}, {"x-ratelimit-reset", "4102444800"}}}));
}

TEST(GitLab, APipelineAndItsJobsAreFetchedOnceAndNoVariableIsKept) {
  StandIn api;
  StandIn files;
  const std::string project = "/api/v4/projects/ml/net";
  api.on("GET " + project + "/pipelines/31/jobs",
         {{.body = R"([{"id": 302, "name": "ops", "status": "success", "artifacts_file": {"filename": "artifacts.zip"}},
                       {"id": 303, "name": "deploy", "status": "manual"}])",
           .headers = {{"x-next-page", "2"}}}});
  api.on_file(
      "GET " + project + "/pipelines/31/jobs?page=2",
      R"([{"id": 301, "name": "ops", "status": "failed", "failure_reason": "script_failure", "started_at": "2026-03-01T10:00:00.123+02:00"}])");
  api.on_file("GET " + project + "/jobs/301/trace", failing_pytest_log());
  api.on_file("GET " + project + "/jobs/302/trace", "Job succeeded");
  api.on("GET " + project + "/jobs/302/artifacts", {files.redirect_to("/cdn")});
  files.on_file("GET /cdn", zip_of({{"out/junit.xml", junit_of({{"gelu", ""}, {"relu", ""}})}}));
  const std::string statuses = "POST " + project + "/statuses/abc123";
  api.on(statuses, {{.status = 409}, {.status = 201}});

  const Daemon daemon(configured(Provider::gitlab, api, "ml/net", "post_status = true"));
  const http::Headers headers{{"x-gitlab-token", "hook-secret"}};
  const std::string pipeline = R"({"object_kind": "pipeline", "project": {"id": 7, "path_with_namespace": "ml/net"},
    "object_attributes": {"id": 31, "ref": "v1.0", "tag": true, "sha": "abc123", "status": "success",
                          "variables": [{"key": "DEPLOY_KEY", "value": "never-to-be-kept"}]},
    "builds": [{"id": 302, "status": "success"}]})";
  EXPECT_EQ(send_webhook(daemon, "gitlab", headers, pipeline).status, 202);
  EXPECT_EQ(send_webhook(daemon, "gitlab", headers, pipeline).status, 200);
  await_delivery(daemon);
  const auto job = [](std::string_view status) {
    return fmt::format(
        R"({{"object_kind": "build", "build_id": 301, "pipeline_id": 31, "project_id": 7, "sha": "abc123",
                            "ref": "v1.0", "tag": true, "build_status": "{}"}})",
        status);
  };
  EXPECT_EQ(send_webhook(daemon, "gitlab", headers, job("running")).json().at("outcome"), "ignored");
  EXPECT_EQ(send_webhook(daemon, "gitlab", headers, job("failed")).status, 202);
  await_delivery(daemon);

  const json::array runs = daemon.items("runs");
  ASSERT_THAT(runs, SizeIs(2));
  EXPECT_EQ(runs[0].at("attempt"), 2);
  EXPECT_EQ(runs[0].at("tag"), "v1.0");
  // A wrong result blocks although its job then passed.
  wait_until("the status to be taken",
             [&] { return text_at(daemon.items("deliveries").at(0), "/status").starts_with("failure"); });
  EXPECT_EQ(await_status(api, statuses, "failed").at("name"), "opflake");
  EXPECT_EQ(api.requests().at(0).header("private-token"), "bot:api-token");
  EXPECT_EQ(files.requests().at(0).header("private-token"), "");
  EXPECT_FALSE(has_stored(daemon, "never-to-be-kept"));
}

TEST(GitLab, AChildsFailureReachesEveryRootPipelineOfItsCommit) {
  StandIn api;
  const std::string project = "GET /api/v4/projects/7";
  const std::string statuses = "POST /api/v4/projects/7/statuses/abc123";
  api.on(statuses, {{.status = 201}});
  const auto serve = [&](int id, std::string_view source, bool passes) {
    api.on_json(fmt::format("{}/pipelines/{}", project, id), json::object{{"id", id}, {"source", source}});
    const json::object job{
        {"id", id * 10}, {"name", fmt::format("ops{}", id)}, {"status", passes ? "success" : "failed"}};
    api.on_json(fmt::format("{}/pipelines/{}/jobs", project, id), json::array{job});
    api.on_file(fmt::format("{}/jobs/{}/trace", project, id * 10),
                passes ? "=== 2 passed in 0.1s ===" : failing_pytest_log());
  };
  serve(30, "push", true);
  serve(31, "schedule", true);
  serve(33, "parent_pipeline", false);
  api.on_file(project + "/pipelines", R"([{"id": 31, "source": "schedule"}, {"id": 30, "source": "push"}])");
  api.on_file(project + "/pipelines/31/bridges", R"([{"downstream_pipeline": null}])");
  api.on_file(project + "/pipelines/30/bridges", R"([{"downstream_pipeline": {"id": 32}}])");
  api.on_file(project + "/pipelines/32/bridges", R"([{"downstream_pipeline": {"id": 33}}])");

  const Daemon daemon(configured(Provider::gitlab, api, "7", "post_status = true"));
  const auto finish_job_of = [&](int pipeline) {
    const json::object event{{"object_kind", "build"}, {"build_id", pipeline * 10}, {"pipeline_id", pipeline},
                             {"project_id", 7},        {"sha", "abc123"},           {"build_status", "success"}};
    send_webhook(daemon, "gitlab", {{"x-gitlab-token", "hook-secret"}}, json::print(event));
    await_delivery(daemon);
  };
  using States = std::map<std::string, std::string>;
  const auto await_states = [&](const States& wanted) {
    wait_until("each pipeline's status", [&] {
      States states;
      for (const http::Request& post : api.requests(statuses)) {
        const json::value body = json::parse(post.body);
        if (body.as_object().contains("pipeline_id")) states[text_at(body, "/pipeline_id")] = text_at(body, "/state");
      }
      return states == wanted;
    });
  };
  finish_job_of(30);
  finish_job_of(31);
  await_states({{"30", "success"}, {"31", "success"}});
  finish_job_of(33);
  await_states({{"30", "failed"}, {"31", "failed"}});
}

TEST(Jenkins, TheCommitIsTheProjectsAndNotASharedLibrarys) {
  const auto checkout = [](std::string_view commit, std::string_view ref, std::string_view repository) {
    return json::parse(fmt::format(R"({{"lastBuiltRevision": {{"SHA1": "{}", "branch": [{{"name": "{}"}}]}},
                                       "remoteUrls": ["git@git.example:ml/{}.git"]}})",
                                   commit, ref, repository));
  };
  const json::value library = json::parse(R"({"libraries": [{"name": "steps", "version": "main"}]})");
  const std::vector<json::array> builds{
      {library, checkout("111", "main", "shared"), checkout("abc", "refs/remotes/origin/fix/gelu", "kernels")},
      {library, checkout("111", "origin/main", "shared"), checkout("abc", "origin/fix/gelu", "kernels")},
      {checkout("abc", "origin/fix/gelu", "kernels"), library, checkout("111", "origin/v2", "steps")},
      {checkout("111", "main", "shared"), checkout("abc", "fix/gelu", "net")},
      {checkout("111", "main", "shared"), json::parse(R"({"revision": {"hash": "abc"}})")},
      {checkout("111", "main", "shared"), json::parse(R"({"revision": {"pullHash": "abc"}})")},
  };
  for (const json::array& actions : builds) {
    for (const char* announced : {"", "111"}) {
      SCOPED_TRACE(json::print(actions));
      Event event{.commit = announced, .branch = *announced ? "main" : "", .job = "ml/net/fix%2Fgelu"};
      ci::jenkins::describe_build(event, actions);
      EXPECT_EQ(event.commit, "abc");
      EXPECT_EQ(event.branch, "fix/gelu");
    }
  }
}

TEST(Jenkins, ABranchsBuildGivesItsTestReport) {
  StandIn api;
  const std::string build = "GET /job/ml/job/net/job/fix%2Fgelu/12";
  api.on_file(build + "/api/json", R"({"result": "UNSTABLE", "timestamp": 1772359200000,
    "actions": [{}, {"lastBuiltRevision": {"SHA1": "abc123", "branch": [{"name": "refs/remotes/origin/fix/gelu"}]}}]})");
  const json::array cases{json::object{{"className", "suite"},
                                       {"name", "gelu"},
                                       {"status", "REGRESSION"},
                                       {"errorStackTrace", wrong_result_text() + "<&>\x1b[0m"}},
                          json::object{{"className", "suite"}, {"name", "relu"}, {"status", "FIXED"}},
                          json::object{{"className", "suite"}, {"name", "amx"}, {"status", "SKIPPED"}}};
  api.on_json(build + "/testReport/api/json", json::object{{"suites", json::array{json::object{{"cases", cases}}}}});
  api.on_file(build + "/consoleText", failing_pytest_log());

  const Daemon daemon(configured(Provider::jenkins, api, "ml/net"));
  const auto notify = [&](std::string_view phase, std::string_view url = "job/ml/job/net/job/fix%252Fgelu/") {
    return send_webhook(
        daemon, "jenkins?token=hook-secret", {},
        fmt::format(
            R"({{"url": "{}", "build": {{"number": 12, "phase": "{}", "parameters": {{"KEY": "never-to-be-kept"}}}}}})",
            url, phase));
  };
  EXPECT_EQ(notify("STARTED").json().at("outcome"), "ignored");
  EXPECT_EQ(notify("COMPLETED", "job/ml/job/network/").status, 400);
  EXPECT_EQ(notify("COMPLETED", "job/ml/job/net/job/%2e%2e/").status, 400);
  EXPECT_EQ(notify("COMPLETED").status, 202);
  EXPECT_EQ(notify("FINALIZED").status, 200);
  await_delivery(daemon);

  const json::value run = daemon.items("runs?commit=abc123").at(0);
  EXPECT_EQ(run.at("counts"), json::parse(R"({"total": 3, "failed": 1, "skipped": 1})"));
  EXPECT_EQ(run.at("branch"), "fix/gelu");
  EXPECT_EQ(run.at("job"), "ml/net");
  EXPECT_EQ(text_at(daemon.items("findings").at(0), "/verdict/severity"), "wrong-result");
  EXPECT_EQ(api.requests().at(0).header("authorization"), "Basic Ym90OmFwaS10b2tlbg==");
  EXPECT_FALSE(has_stored(daemon, "never-to-be-kept"));
  EXPECT_FALSE(has_stored(daemon, "hook-secret"));
}

TEST(Buildkite, ABuildGivesEachJobsReportsAndWhatOnlyItsLogNames) {
  StandIn api;
  StandIn files;
  const std::string build = "GET /v2/organizations/acme/pipelines/net/builds/5";
  api.on_file(build, R"({"commit": "abc123", "jobs": [{"type": "waiter"},
    {"type": "script", "id": "j-1", "name": "ops", "state": "failed", "retries_count": 1, "parallel_group_index": 0},
    {"type": "script", "id": "j-2", "name": "docs", "state": "broken"}]})");
  api.on_file(build + "/artifacts", R"([{"id": "a-1", "job_id": "j-1", "state": "finished", "path": "out/junit.xml"},
                                        {"id": "a-2", "job_id": "j-1", "state": "finished", "path": "out/net.whl"}])");
  api.on(build + "/jobs/j-1/artifacts/a-1/download", {files.redirect_to("/a-1")});
  files.on_file("GET /a-1", junit_of({{"softmax", wrong_result_text()}}));
  api.on_file(build + "/jobs/j-1/log.txt", failing_pytest_log());

  const Daemon daemon(configured(Provider::buildkite, api, "acme/net"));
  send_webhook(daemon, "buildkite", {{"x-buildkite-token", "hook-secret"}},
               R"({"event": "build.finished", "pipeline": {"slug": "net"},
                   "build": {"number": 5, "commit": "HEAD", "branch": "main", "env": {"KEY": "never-to-be-kept"}}})");
  EXPECT_THAT(await_delivery(daemon).at("notes").as_array(), SizeIs(0));
  const json::array runs = daemon.items("runs?commit=abc123");
  ASSERT_THAT(runs, SizeIs(1));
  EXPECT_EQ(runs[0].at("job"), "ops 0");
  EXPECT_EQ(runs[0].at("attempt"), 2);
  EXPECT_THAT(daemon.items("findings"), SizeIs(2));
  EXPECT_FALSE(has_stored(daemon, "never-to-be-kept"));
}

}  // namespace
}  // namespace opflake::test
