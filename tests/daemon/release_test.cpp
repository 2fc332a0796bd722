#include <fmt/format.h>
#include <gmock/gmock.h>

#include "storage/json/time.hpp"
#include "tests/support/daemon.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test {
namespace {

std::string decision_at(const Daemon& daemon, const std::string& commit) {
  return json::decode<std::string>(daemon.get("gate?commit=" + commit).at("decision"));
}

std::string green_report() { return junit_of({{"test_a", ""}}); }

TEST(Release, TheFirstGreenShardDoesNotOpenTheGate) {
  const Daemon daemon;
  for (const char* query : {"commit=c1&job=a", "commit=c1&job=b", "commit=c1&job=nightly&occasional=on",
                            "commit=c2&job=a", "commit=c2&job=b", "commit=c3&job=a"}) {
    daemon.upload(green_report(), std::string(query) + "&branch=main");
  }
  daemon.upload(green_report(),
                "commit=p1&job=a&branch=topic&started=" + format_time(Time::now() + std::chrono::hours(1)));
  EXPECT_EQ(json::print(daemon.get("gate?commit=c3").at("waiting")), R"(["Job b has not reported any test."])");
  EXPECT_EQ(decision_at(daemon, "c3"), "pending");
  EXPECT_EQ(decision_at(daemon, "c4"), "pending");
  daemon.upload(green_report(), "commit=c3&job=b&branch=main");
  EXPECT_EQ(decision_at(daemon, "c3"), "pass");
  EXPECT_EQ(decision_at(daemon, "p1"), "pending");
}

TEST(Release, WaitsForConfiguredJobsAndLevels) {
  const Daemon daemon({.config = "[projects.demo]\nrequired_jobs = ['unit']\nrequired_isa = ['avx']\n"});
  const std::string sha(40, 'a');
  daemon.upload(green_report(), "job=unit&isa=avx2&tag=v1&commit=" + sha);
  EXPECT_EQ(decision_at(daemon, "v1"), "pending");
  daemon.upload(green_report(), "job=old&isa=avx&commit=" + sha);
  EXPECT_EQ(decision_at(daemon, sha.substr(0, 8)), "pass");
}

TEST(Release, AnInfrastructureFailureNeedsItsJobToPass) {
  const Daemon daemon;
  daemon.upload(junit_of({{"test_a", out_of_memory_text()}}), "commit=c1&job=a&attempt=1");
  daemon.upload(junit_of({{"test_b", ""}}), "commit=c1&job=b&attempt=2");
  EXPECT_EQ(decision_at(daemon, "c1"), "block");
  daemon.upload(green_report(), "commit=c1&job=a&attempt=2");
  EXPECT_EQ(decision_at(daemon, "c1"), "pass");
  EXPECT_EQ(daemon.get("gate?commit=c1").at("excused_count"), 1);
}

TEST(Release, AnOutputMeasuredInsideRoundingPasses) {
  const Daemon daemon;
  const auto sum_case = [](const char* actual) {
    return fmt::format(
        R"({{"opcase": 1, "name": "sum", "op": "matmul", "seed": 1, "tolerance": {{"atol": 0, "rtol": 0}},
        "inputs": {{"src": {{"dtype": "f32", "shape": [1, 3], "data": [0.1, 0.2, 0.7]}},
                   "weights": {{"dtype": "f32", "shape": [3, 1], "data": [0.3, 0.9, 1.1]}}}},
        "actual": {{"dtype": "f32", "shape": [1, 1], "data": [{}]}}}})",
        actual);
  };
  daemon.upload(sum_case("0.98000008"), "commit=c1");
  daemon.upload(sum_case("0.9801"), "commit=c2");
  daemon.await_replays();
  EXPECT_EQ(decision_at(daemon, "c1"), "pass");
  EXPECT_EQ(decision_at(daemon, "c2"), "block");
}

TEST(Release, AQuarantineCoversOneFailureAndIsAudited) {
  const Daemon daemon;
  const auto fail = [&](const std::string& text, const std::string& query) {
    daemon.upload(junit_of({{"test_a", text}}), query);
  };
  fail(wrong_result_text(0.5), "commit=c1&isa=avx2");
  const std::string expires = format_time(Time::now() + std::chrono::hours(1));
  const auto request = [&](std::string_view more) {
    return fmt::format(R"({{"test": "suite.test_a", "reason": "tracked", "isa": "avx2", {}}})", more);
  };
  EXPECT_EQ(daemon.call("POST", "quarantines", request(R"("owner": "kernels")")).status, 400);
  EXPECT_EQ(daemon.call("POST", "quarantines", request(fmt::format(R"("expires": "{}")", expires))).status, 400);
  daemon.post("quarantines", request(fmt::format(R"("owner": "kernels", "expires": "{}")", expires)));
  EXPECT_EQ(decision_at(daemon, "c1"), "pass");

  fail(wrong_result_text(0.6), "commit=again&isa=avx2");
  fail(wrong_result_text(0.5), "commit=elsewhere&isa=avx");
  fail(wrong_result_text(900), "commit=larger&isa=avx2");
  fail("Fatal Python error: Segmentation fault", "commit=crash&isa=avx2");
  EXPECT_EQ(decision_at(daemon, "again"), "pass");
  for (const char* commit : {"elsewhere", "larger", "crash"}) EXPECT_EQ(decision_at(daemon, commit), "block") << commit;

  EXPECT_EQ(daemon.call("DELETE", "quarantines/1").status, 200);
  EXPECT_EQ(decision_at(daemon, "c1"), "block");
  EXPECT_TRUE(daemon.items("quarantines").empty());
  const json::array audit = daemon.items("audit");
  EXPECT_EQ(audit.at(0).at("action"), "quarantine.lift");
  EXPECT_THAT(json::print(audit.at(1)), testing::HasSubstr("owned by kernels: tracked"));
}

TEST(Release, AQuarantineExpires) {
  const Daemon daemon;
  daemon.upload(junit_of({{"test_a", wrong_result_text()}}), "commit=c1");
  wait_until("a quarantine that has not expired on its way", [&] {
    const std::string soon = format_time(Time::now() + std::chrono::milliseconds(300));
    return daemon
               .call("POST", "quarantines",
                     fmt::format(R"({{"finding": 1, "owner": "o", "reason": "r", "expires": "{}"}})", soon))
               .status == 201;
  });
  wait_until("the gate to close", [&] { return decision_at(daemon, "c1") == "block"; });
  EXPECT_EQ(daemon.items("quarantines?all=true").size(), 1U);
}

TEST(Release, ComparesTwoTagsByClassAndLevel) {
  const Daemon daemon;
  const std::string wrong = wrong_result_text();
  daemon.upload(junit_of({{"fixed", wrong}, {"new", ""}, {"still", wrong}}), "commit=c1&tag=v1&isa=avx2");
  daemon.upload(junit_of({{"fixed", wrong}}), "commit=c1&isa=avx");
  daemon.upload(junit_of({{"fixed", ""}, {"new", wrong}, {"still", wrong}}), "commit=c2&tag=v2&isa=avx2");
  const json::value comparison = daemon.get("compare?base=v1&head=v2");
  EXPECT_EQ(json::print(comparison.at("by_isa")),
            R"({"avx":{"not-run":1},"avx2":{"new":1,"still-failing":1,"fixed":1}})");
  EXPECT_EQ(comparison.at_pointer("/items/0/test"), "suite.new");
  EXPECT_EQ(daemon.items("compare?head=v2&change=fixed").at(0).at("test"), "suite.fixed");
  EXPECT_EQ(daemon.call("GET", "compare?head=v3").status, 404);
}

}  // namespace
}  // namespace opflake::test
