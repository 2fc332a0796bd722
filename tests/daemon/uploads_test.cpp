#include <fmt/format.h>
#include <gmock/gmock.h>

#include <csignal>
#include <future>
#include <set>

#include "tests/daemon/raw_client.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test {
namespace {

using testing::HasSubstr;

std::string one_failure() { return junit_of({{"test_fine", ""}, {"test_wrong", wrong_result_text()}}); }

TEST(Uploads, AreStoredWithWhatTheQuerySays) {
  const Daemon daemon;
  const Answer answer =
      daemon.call("POST",
                  "runs?commit=c1&branch=main&job=unit&run=7&attempt=2&started=2027-01-02T12:00:00%2B01:00&onednn=off"
                  "&cpu=Intel(R)+Xeon(R)+CPU+E5-2620+v3+@+2.40GHz",
                  one_failure());
  ASSERT_EQ(answer.status, 201) << answer.body;
  const json::value run = daemon.get("runs/" + json::print(answer.json().at("id")));
  EXPECT_EQ(json::print(run.at("counts")), R"({"total":2,"failed":1,"skipped":0})");
  EXPECT_EQ(run.at("started"), "2027-01-02T11:00:00Z");
  EXPECT_EQ(run.at_pointer("/machine/isa"), "avx2");
  EXPECT_EQ(run.at_pointer("/machine/onednn"), false);

  const json::array findings = daemon.items("findings?commit=c1");
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].at("test"), "suite.test_wrong");
  EXPECT_EQ(findings[0].at_pointer("/error/value"), 0.75);
  EXPECT_EQ(findings[0].at_pointer("/verdict/severity"), "wrong-result");
}

TEST(Uploads, AResendChangesNothing) {
  const Daemon daemon;
  const json::value first = daemon.upload(one_failure(), "commit=c1&job=a");
  const Answer again = daemon.call("POST", "runs?job=a&commit=c1", one_failure());
  EXPECT_EQ(again.status, 200);
  EXPECT_EQ(again.json().at("id"), first.at("id"));
  EXPECT_NE(daemon.upload(one_failure(), "commit=c1&job=b").at("id"), first.at("id"));
  EXPECT_EQ(daemon.items("findings").size(), 2U);
}

TEST(Uploads, BadInputIsNamedAndStoresNothing) {
  const Daemon daemon;
  std::string unknown_op = matmul_case("case");
  unknown_op.replace(unknown_op.find("matmul"), 6, "teleport");
  std::string disagreeing = matmul_case("case");
  disagreeing.replace(disagreeing.find("[96, 8]"), 7, "[95, 8]");
  const std::vector<std::array<std::string, 3>> refusals{
      {"", "", "empty"},
      {"", "<testsuite><testcase name='a'>", "XML"},
      {"", R"({"opcase": 1, "op":)", "JSON"},
      {"", "a shopping list", "test"},
      {"", unknown_op, "teleport"},
      {"", disagreeing, "95"},
      {"isa=altivec", one_failure(), "avx512-vnni"},
      {"started=yesterday", one_failure(), "RFC 3339"},
      {"attempt=first", one_failure(), "attempt"},
      {"url=javascript:alert(1)", one_failure(), "url"},
      {"job=%FF", one_failure(), "UTF-8"},
  };
  for (const auto& [query, body, cause] : refusals) {
    const Answer answer = daemon.call("POST", "runs?" + query, body);
    EXPECT_EQ(answer.status, 400) << cause;
    EXPECT_EQ(answer.headers.at("content-type"), "application/problem+json");
    EXPECT_THAT(json::print(answer.json().at("detail")), HasSubstr(cause));
  }
  EXPECT_TRUE(daemon.items("/api/v1/projects").empty());
}

TEST(Uploads, JobsSurviveARestartAndSoDoTheirVerdicts) {
  Daemon daemon({.arguments = {"--workers", "0"}});
  EXPECT_EQ(daemon.upload(matmul_case("too_tight", 1, 0), "commit=c1").at("pending"), 1);
  EXPECT_EQ(daemon.get("gate?commit=c1").at("decision"), "pending");
  daemon.kill();
  daemon.options().arguments.clear();
  daemon.start();
  daemon.await_replays();
  const json::value finding = daemon.items("findings?class=tolerance-marginal").at(0);
  EXPECT_EQ(finding.at_pointer("/verdict/basis"), "op-replay");
  EXPECT_GE(finding.at("cells").as_array().size(), 4U);
  EXPECT_EQ(daemon.get("runs/1").at_pointer("/counts/failed"), 1);
  EXPECT_EQ(daemon.get("hardware").at_pointer("/machines/0/counts/failed"), 1);
  // Only opflake's own kernels ran, which says nothing of the user's.
  EXPECT_EQ(daemon.get("gate?commit=c1").at("decision"), "block");

  EXPECT_EQ(daemon.stop().status, 0);
  daemon.start();
  EXPECT_EQ(daemon.items("findings").at(0), finding);
}

TEST(Uploads, AStableCaseIsAPass) {
  const Daemon daemon;
  daemon.upload(matmul_case("roomy"), "commit=c1");
  daemon.await_replays();
  EXPECT_EQ(daemon.items("findings").at(0).at_pointer("/verdict/class"), "stable");
  EXPECT_EQ(daemon.get("gate?commit=c1").at("decision"), "pass");
  EXPECT_TRUE(daemon.items("tests").at(0).at("verdict").is_null());
  EXPECT_THAT(daemon.call("GET", "findings/1/opcase").body, HasSubstr("matmul"));
}

TEST(Uploads, AFindingCanBeReplayedAgain) {
  const Daemon daemon;
  daemon.upload(matmul_case("roomy"));
  daemon.await_replays();
  EXPECT_EQ(daemon.call("POST", "findings/1/replay").status, 202);
  daemon.await_replays();
  EXPECT_THAT(daemon.call("GET", "/metrics").body, HasSubstr("opflake_jobs_finished_total 2\n"));
}

TEST(Uploads, AThousandFailuresOfOneCauseShareAReplay) {
  const Daemon daemon({.arguments = {"--workers", "0"}});
  std::map<std::string, std::string> tests;
  for (int i = 0; i < 1000; ++i) tests[fmt::format("test_softmax_float32[{}]", i)] = wrong_result_text(0.5 + i * 1e-4);
  EXPECT_EQ(daemon.upload(junit_of(tests), "job=a").at("pending"), 1);
  EXPECT_EQ(daemon.upload(junit_of(tests), "job=b").at("pending"), 1);
  EXPECT_EQ(daemon.get("/api/v1/workers").at("queued"), 1);
  EXPECT_EQ(daemon.items("clusters").at(0).at("tests"), 1000);
}

TEST(Uploads, AFailureIsJudgedAtOnceWithAReplayThatIsDone) {
  Daemon daemon;
  const std::string report = junit_of({{"test_softmax_float32", wrong_result_text()}});
  daemon.upload(report, "job=a");
  daemon.await_replays();
  daemon.stop();
  daemon.options().arguments = {"--workers", "0"};
  daemon.start();
  EXPECT_EQ(daemon.upload(report, "job=b").at("pending"), 0);
  const json::array findings = daemon.items("findings");
  EXPECT_EQ(findings.at(0).at_pointer("/verdict/basis"), "surrogate");
  EXPECT_EQ(findings.at(0).at("verdict"), findings.at(1).at("verdict"));
}

TEST(Uploads, SixtyFourClientsAtOnceAllSucceed) {
  const Daemon daemon;
  std::vector<std::future<json::value>> clients(64);
  for (std::size_t i = 0; i < clients.size(); ++i) {
    // Each upload is sent by two of them.
    clients[i] = std::async(std::launch::async, [&, i] {
      return daemon.upload(junit_of({{fmt::format("test_{}", i / 2), wrong_result_text()}}), "commit=c1").at("id");
    });
  }
  std::set<std::int64_t> ids;
  for (auto& client : clients) ids.insert(client.get().as_int64());
  EXPECT_EQ(ids.size(), 32U);
  EXPECT_EQ(daemon.items("tests").size(), 32U);
}

TEST(Uploads, SigtermLetsOneUnderWayFinish) {
  Daemon daemon;
  const std::string report = one_failure();
  const RawClient idle(daemon);
  const RawClient client(daemon);
  client.begin_upload(daemon, report.size(), "Expect: 100-continue\r\n");
  ASSERT_THAT(client.receive_until("\r\n\r\n"), HasSubstr("100 Continue"));
  ::kill(daemon.pid(), SIGTERM);
  EXPECT_EQ(idle.receive_until("HTTP"), "");
  client.send(report);
  EXPECT_THAT(client.receive_until("}"), HasSubstr("201 Created"));
  EXPECT_EQ(daemon.stop().status, 0);
}

TEST(Uploads, MayComeInChunksWithAnotherRequestBehind) {
  const Daemon daemon;
  const std::string report = one_failure();
  const RawClient client(daemon);
  client.send(fmt::format(
      "POST /api/v1/projects/demo/runs HTTP/1.1\r\nAuthorization: bearer {}\r\nTransfer-Encoding: chunked\r\n\r\n"
      "a\r\n{}\r\n{:x}\r\n{}\r\n0\r\n\r\nGET /healthz HTTP/1.1\r\n\r\n",
      daemon.token(), report.substr(0, 10), report.size() - 10, report.substr(10)));
  EXPECT_THAT(client.receive_until("\"ok\""), testing::AllOf(HasSubstr("201 Created"), HasSubstr("200 OK")));
}

}  // namespace
}  // namespace opflake::test
