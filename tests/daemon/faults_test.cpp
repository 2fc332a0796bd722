#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <future>
#include <random>
#include <set>

#include "storage/sqlite/db.hpp"
#include "storage/sqlite/packing.hpp"
#include "tests/daemon/raw_client.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test {
namespace {

#ifdef OPFLAKE_SANITIZED
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

// Each upload has names of its own, so every table grows with it.
std::string numbered_report(int number) {
  std::map<std::string, std::string> tests;
  for (int i = 0; i < 40; ++i) tests[fmt::format("test_softmax_{}_{}", number, i)] = i < 3 ? wrong_result_text() : "";
  return junit_of(tests);
}

void expect_whole_runs(const Daemon& daemon, const std::set<std::string>& acknowledged) {
  std::set<std::string> stored;
  for (const json::value& run : daemon.items("runs?limit=10000")) stored.emplace(run.at("run").as_string());
  EXPECT_TRUE(std::ranges::includes(stored, acknowledged));

  store::Db db(daemon.data() / "opflake.db", store::Db::OpenMode::read);
  EXPECT_EQ(db.row<std::string>("pragma integrity_check"), "ok");
  EXPECT_EQ(db.row<int>(R"(select count(*) from run r where (select count(*) from failure where run = r.id) != 3
                           or not exists(select 1 from failure_block where run = r.id)
                           or not exists(select 1 from roster where id = r.roster))"),
            0);
  EXPECT_EQ(db.row<std::size_t>("select count(*) from test_names"), stored.size());
  EXPECT_EQ(db.row<std::size_t>("select count(*) from failure where replay_job is not null"), 3 * stored.size());
}

TEST(Faults, NoAcknowledgedUploadIsLostToSigkill) {
  Daemon daemon({.arguments = {"--workers", "0"}});
  std::mt19937 random(1);
  std::set<std::string> acknowledged;
  int number = 0;
  for (int kills = 0; kills < (kSanitized ? 10 : 100); ++kills) {
    std::promise<void> flowing;
    auto client = std::async(std::launch::async, [&] {
      try {
        for (int sent = 0; sent < 50; ++sent) {
          const std::string run = std::to_string(++number);
          if (daemon.call("POST", "runs?run=" + run, numbered_report(number)).status == 201) acknowledged.insert(run);
          if (sent == 0) flowing.set_value();
        }
      } catch (const Unavailable&) {
        return;
      }
    });
    flowing.get_future().wait_for(std::chrono::minutes(1));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 15'000));
    daemon.kill();
    client.get();
    daemon.start();
  }
  EXPECT_GE(acknowledged.size(), 10U);
  expect_whole_runs(daemon, acknowledged);
}

TEST(Faults, AFullDiskRefusesUploadsUntilThereIsRoom) {
  const Daemon daemon({.arguments = {"--workers", "0"}});
  const auto limit_files = [&](rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    checked(::prlimit(daemon.pid(), RLIMIT_FSIZE, &limit, nullptr), "prlimit");
  };
  daemon.upload(numbered_report(0), "run=0");
  limit_files(300'000);
  std::set<std::string> acknowledged{"0"};
  Answer answer;
  int number = 1;
  for (; number < 1000; ++number) {
    answer = daemon.call("POST", fmt::format("runs?run={}", number), numbered_report(number));
    if (answer.status != 201) break;
    acknowledged.insert(std::to_string(number));
  }
  EXPECT_EQ(answer.status, 503);
  EXPECT_TRUE(answer.headers.contains("retry-after"));
  EXPECT_EQ(daemon.items("runs?limit=1000").size(), acknowledged.size());
  EXPECT_FALSE(daemon.items("tests").empty());

  limit_files(RLIM_INFINITY);
  EXPECT_EQ(daemon.call("POST", fmt::format("runs?run={}", number), numbered_report(number)).status, 201);
  expect_whole_runs(daemon, acknowledged);
}

TEST(Faults, AClientThatDropsMidBodyStoresNothing) {
  Daemon daemon;
  {
    // What is sent would read as a whole log.
    const std::string log = "[ RUN      ] A.b\n[       OK ] A.b (0 ms)\n";
    const RawClient client(daemon);
    client.begin_upload(daemon, log.size() + 1, "Expect: 100-continue\r\n");
    client.receive_until("Continue");
    client.send(log);
  }
  daemon.stop();
  daemon.start();
  EXPECT_TRUE(daemon.items("/api/v1/projects").empty());
}

TEST(Faults, IdleAndSlowClientsCannotUseItUp) {
  const Daemon daemon({.wrapper = {"prlimit", "--nofile=128:128"}});
  std::vector<RawClient> clients;
  for (int i = 0; i < 300; ++i) {
    const RawClient& client = clients.emplace_back(daemon);
    if (i % 3 == 1) client.send("GET /healthz HT");
    if (i % 3 == 2) client.begin_upload(daemon, 200 << 20);
  }
  EXPECT_EQ(daemon.call("POST", "runs", numbered_report(1)).status, 201);
  EXPECT_EQ(clients.front().receive_until("HTTP"), "");
}

TEST(Faults, OverloadIsToldToRetry) {
  const Daemon daemon;
  const std::string part(40 << 20, ' ');
  std::vector<RawClient> clients;
  for (int i = 0; i < 2; ++i) {
    clients.emplace_back(daemon).begin_upload(daemon, 256 << 20);
    clients.back().send(part + part.substr(0, 20 << 20));
  }
  Answer answer;
  wait_until("a refusal", [&] { return (answer = daemon.call("POST", "runs", numbered_report(1))).status == 503; });
  EXPECT_TRUE(answer.headers.contains("retry-after"));
  EXPECT_EQ(daemon.call("GET", "/api/v1/projects").status, 200);
  clients.clear();
  wait_until("room", [&] { return daemon.call("POST", "runs", numbered_report(2)).status == 201; });
}

TEST(Faults, AFullQueueRefusesCasesAndStillJudgesLogs) {
  Daemon daemon({.config = "[projects.demo]", .arguments = {"--workers", "0"}});
  store::Db(daemon.data() / "opflake.db", store::Db::OpenMode::write)
      .run(R"(with recursive n(i) as (select 1 union all select i + 1 from n where i < 10000)
              insert into job(project, kind, request_key, created, request) select 1, 'replay', i, 0, x'' from n)");
  EXPECT_EQ(daemon.call("POST", "runs", matmul_case("case")).status, 503);
  EXPECT_EQ(daemon.upload(numbered_report(1)).at("pending"), 0);
  EXPECT_EQ(daemon.items("runs").size(), 1U);
}

TEST(Faults, ARerunWhoseResultCannotBeReadLeavesTheVerdict) {
  const Daemon daemon(
      {.config = "[projects.demo.runner]\nfolder = '/'\ncommand = ['false']", .arguments = {"--workers", "0"}});
  daemon.upload(junit_of({{"test_a", wrong_result_text()}}));
  store::Db(daemon.data() / "opflake.db", store::Db::OpenMode::write)
      .run("update job set finished = 1, result = ? where kind = 'rerun'", store::Bytes{store::compress("not JSON")});
  const json::value verdict = daemon.get("findings/1").at("verdict");
  EXPECT_EQ(verdict.at("severity"), "wrong-result");
  EXPECT_THAT(json::print(verdict), testing::HasSubstr("could not be rerun"));
}

TEST(Faults, InputPastTheLimitsIsRefusedUnderAMemoryCap) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer reserves more address space than the cap";
  const Daemon daemon({.wrapper = {"prlimit", "--as=2147483648"}});
  const RawClient client(daemon);
  client.begin_upload(daemon, 300 << 20);
  EXPECT_THAT(client.receive_until("}"), testing::HasSubstr(" 413 "));

  const auto repeated = [](std::string_view part, int times) {
    std::string whole;
    while (times-- > 0) whole += part;
    return whole;
  };
  std::string huge_tensor = matmul_case("case");
  huge_tensor.replace(huge_tensor.find("[8, 96]"), 7, "[4000000000, 96]");
  for (const std::string& body : {repeated(store::compress(std::string(16 << 20, '\n')), 512),
                                  repeated("<testsuite>", 1'000'000) + repeated("</testsuite>", 1'000'000),
                                  R"({"opcase": 1, "attrs": )" + repeated("[", 1'000'000), huge_tensor}) {
    const Answer answer = daemon.call("POST", "runs", body);
    EXPECT_THAT(answer.status, testing::AnyOf(400, 413)) << answer.body;
  }
  EXPECT_EQ(daemon.call("GET", "/healthz?" + std::string(100'000, 'a')).status, 431);
  EXPECT_EQ(daemon.call("POST", "runs", numbered_report(1)).status, 201);
}

}  // namespace
}  // namespace opflake::test
