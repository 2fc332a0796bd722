#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <set>
#include <thread>

#include "probes/cpu/levels.hpp"
#include "server/fleet/messages.hpp"
#include "storage/model/levels.hpp"
#include "tests/fleet/rig.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/repository.hpp"

namespace opflake::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// The hosts of the cells that ran, at one level or at all.
std::set<std::string> hosts_in(const json::value& finding, std::string_view isa = {}) {
  std::set<std::string> hosts;
  for (const json::value& cell : finding.at("cells").as_array()) {
    if (cell.at("status") != "unavailable" && (isa.empty() || cell.at("isa").as_string() == isa))
      hosts.emplace(cell.at("host").as_string());
  }
  return hosts;
}

std::string tiny_case(int seed) {
  return fmt::format(
      R"({{"opcase": 1, "name": "relu_{0}", "op": "relu", "seed": {0}, "tolerance": {{"atol": 0, "rtol": 0}},
                         "inputs": {{"src": {{"dtype": "f32", "shape": [4], "data": [{0}, -1, 2, 3]}}}}}})",
      seed);
}

std::string case_over_a_megabyte() {
  std::vector<double> data(120'000);
  for (std::size_t i = 0; i < data.size(); ++i) data[i] = static_cast<float>(i) / 7;
  return fmt::format(R"({{"opcase": 1, "name": "large", "op": "relu", "tolerance": {{"atol": 0, "rtol": 0}},
                         "inputs": {{"src": {{"dtype": "f32", "shape": [{}], "data": [{}]}}}}}})",
                     data.size(), fmt::join(data, ","));
}

TEST(Fleet, Finishes200ReplaysOnceEachWhileAWorkerTheBrokerAndTheDaemonAreKilled) {
  Rig rig;
  auto first = rig.worker("first");
  const auto second = rig.worker("second");
  int sent = 0;
  const auto send_50_until_busy = [&](Service& worker) {
    const int begun = worker.count(" begins");
    for (const int end = sent + 50; sent < end; ++sent) rig.submit(tiny_case(sent));
    worker.await(" begins", begun + 1);
  };
  send_50_until_busy(*first);
  first->kill();
  const int begun_by_first = first->count(" begins");
  first = rig.worker("third");
  send_50_until_busy(*second);
  rig.nats.kill();
  rig.nats.start();
  send_50_until_busy(*second);
  rig.daemon.kill();
  rig.daemon.start();
  send_50_until_busy(*second);
  rig.daemon.await_replays();

  const json::array findings = rig.daemon.items("findings?limit=1000");
  std::set<std::string> tests, hosts;
  for (const json::value& finding : findings) {
    tests.emplace(finding.at("test").as_string());
    hosts.merge(hosts_in(finding));
    EXPECT_EQ(finding.at_pointer("/cells/0/status"), "pass");
    EXPECT_EQ(hosts_in(finding).size(), 1);
    EXPECT_EQ(finding.at("cells").as_array().size(), findings[0].at("cells").as_array().size());
  }
  EXPECT_EQ(findings.size(), 200);
  EXPECT_EQ(tests.size(), 200);
  EXPECT_THAT(hosts, testing::IsSupersetOf({"second", "third"}));
  // Only what was in flight at a failure is begun again.
  EXPECT_LE(begun_by_first + first->count(" begins") + second->count(" begins"), 200 + 3 * 6);
  EXPECT_EQ(first->stop().status, 0);
  EXPECT_EQ(second->stop().status, 0);
}

TEST(Fleet, CellsOfTwoCpusJoinInOneFindingAndALostCpuIsNotAwaitedForEver) {
  if (!includes(cpu::host_levels().back(), Isa::avx2)) GTEST_SKIP() << "this CPU is no newer than Ivy Bridge";
  const std::vector<std::string> as_old{opflake_path(), "as-cpu", "ivybridge", "--"};
  if (run_opflake({"as-cpu", "ivybridge", "--", "true"}).err.find("by switches") != std::string::npos)
    GTEST_SKIP() << "CPUID cannot be answered here";
  Rig rig;
  const auto old = rig.worker("old", {.wrapper = as_old});
  const auto recent = rig.worker("new");
  rig.await_workers(2);
  const json::value joined = rig.finding_of(rig.submit(matmul_case("joined")));
  EXPECT_EQ(joined.at("verdict").at("class"), "stable");
  EXPECT_THAT(hosts_in(joined, "sse41"), ElementsAre("old"));
  EXPECT_THAT(hosts_in(joined, "avx"), ElementsAre("old"));
  EXPECT_THAT(hosts_in(joined, "avx2"), ElementsAre("new"));

  recent->kill();
  const json::value partial = rig.finding_of(rig.submit(matmul_case("partial")));
  EXPECT_THAT(hosts_in(partial), ElementsAre("old"));
  EXPECT_THAT(partial.at("cells").as_array(), testing::Contains(testing::Truly([](const json::value& cell) {
                return cell.at("isa") == "avx2" && cell.at("status") == "unavailable";
              })));
}

TEST(Fleet, ALongJobKeepsItsLeaseAndADeadWorkersJobGoesToAnother) {
  Rig rig;
  const auto slow = rig.worker("slow", {.config = stalling_probe(rig.folder)});
  const json::value run = rig.submit(tiny_case(1));
  slow->await(" begins");
  const auto spare = rig.worker("spare");
  std::this_thread::sleep_for(5s);
  EXPECT_EQ(spare->count(" begins"), 0);

  slow->kill();
  EXPECT_THAT(hosts_in(rig.finding_of(run)), ElementsAre("spare"));
  EXPECT_EQ(spare->count("attempt 2"), 1);
}

TEST(Fleet, AJobWhoseWorkersKeepDyingIsSetAsideButAStopDoesNotCount) {
  Rig rig;
  const json::value run = rig.submit(tiny_case(1));
  const auto busy_with = [&, config = stalling_probe(rig.folder)](int attempt) {
    auto worker = rig.worker("doomed", {.config = config});
    worker->await(fmt::format("attempt {}", attempt));
    return worker;
  };
  EXPECT_EQ(busy_with(1)->stop().status, 0);
  for (const int attempt : {1, 2, 3}) busy_with(attempt)->kill();
  const auto survivor = rig.worker("survivor");
  const json::value verdict = rig.finding_of(run).at("verdict");
  EXPECT_EQ(verdict.at("class"), "inconclusive");
  EXPECT_THAT(json::print(verdict), HasSubstr("lost 3 times"));
  EXPECT_EQ(survivor->count(" begins"), 0);
  EXPECT_THAT(hosts_in(rig.finding_of(rig.submit(tiny_case(2)))), ElementsAre("survivor"));
}

TEST(Fleet, ALargeCaseTravelsOverHttpAndAWrongTokenIsNamed) {
  Rig rig;
  auto worker = rig.worker("refused", {.token = "opf_wrong"});
  const json::value run = rig.submit(case_over_a_megabyte());
  EXPECT_THAT(json::print(rig.finding_of(run).at("verdict")),
              AllOf(HasSubstr("inconclusive"), HasSubstr("OPFLAKE_TOKEN")));
  EXPECT_EQ(worker->stop().status, 0);

  worker = rig.worker("trusted");
  const json::value finding = rig.finding_of(rig.submit(case_over_a_megabyte() + "\n"));
  EXPECT_EQ(finding.at_pointer("/cells/0/status"), "pass");
  EXPECT_THAT(hosts_in(finding), ElementsAre("trusted"));
}

TEST(Fleet, ARerunGoesToAWorkerWithTheRunnerAndUsesThatWorkersOwnCommand) {
  if (!has_sandbox()) GTEST_SKIP() << "bubblewrap does not work here";
  const TempDir checkout;
  checkout.write("suite.py", "def test_sum():\n    assert 2.0 + 2.0 == 5.0\n");
  const Captured head =
      capture({.argv = {"sh", "-c",
                        "git init -q && git add . && git -c user.name=test -c user.email=test@example.org "
                        "commit -qm suite && git rev-parse HEAD"},
               .directory = checkout.path()},
              1min);
  ASSERT_EQ(head.exit.status, 0) << head.err;
  const auto runner = [&](std::string_view command) {
    return fmt::format("[projects.demo.runner]\nfolder = '{}'\nprofiles = ['host']\ncommand = [{}]\n",
                       checkout.path().string(), command);
  };
  Rig rig(runner("'false'"));
  const auto fail = [&](double error) {
    return rig.finding_of(
        rig.daemon.upload(junit_of({{"test_sum", wrong_result_text(error)}}), "commit=" + head.out.substr(0, 40)));
  };
  const auto plain = rig.worker("plain");
  EXPECT_THAT(json::print(fail(0.5).at("verdict")), HasSubstr("no connected worker has a runner for demo"));

  const auto equipped =
      rig.worker("equipped", {.config = runner("'/usr/bin/python3', '-B', '-m', 'pytest', 'suite.py'")});
  rig.await_workers(2);
  const json::value finding = fail(1);
  EXPECT_THAT(hosts_in(finding), ElementsAre(HasSubstr("equipped"))) << finding;
}

TEST(Fleet, LongWorkLeavesASlotForShortWork) {
  Rig rig;
  const auto worker = rig.worker("two", {.slots = 2});
  rig.await_workers(1);
  const std::array huge{rig.submit(huge_matmul_case(1)), rig.submit(huge_matmul_case(2))};
  worker->await(" begins");
  rig.finding_of(rig.submit(tiny_case(1)));
  EXPECT_EQ(worker->count(" begins"), 2);
  for (const json::value& run : huge) EXPECT_EQ(rig.daemon.get("runs/" + json::print(run.at("id"))).at("pending"), 1);
}

TEST(Fleet, AnAnswerThatCannotBeReadSetsItsJobAside) {
  Rig rig;
  const auto slow = rig.worker("slow", {.config = stalling_probe(rig.folder)});
  const json::value run = rig.submit(tiny_case(1));
  slow->await(" begins");
  const auto connection = fleet::Broker({.url = rig.nats.url()}).connect();
  connection->publish(fleet::kAnswers, "no-task", "{");
  connection->publish(fleet::kAnswers, *connection->keys(fleet::kTasks).begin(), "{");
  EXPECT_THAT(json::print(rig.finding_of(run).at("verdict")),
              AllOf(HasSubstr("inconclusive"), HasSubstr("cannot be read")));
  wait_until("the task to be withdrawn", [&] { return connection->keys(fleet::kTasks).empty(); });
}

TEST(Fleet, BlobRoutesTakeOnlyAWorkersTokenAndTrueHashes) {
  const Rig rig;
  const std::string reader(
      rig.daemon.post("/api/v1/tokens", R"({"name": "r", "scope": "read"})").at("token").as_string());
  const auto put = [&](const std::string& body, const std::string& hashed, const std::string& token) {
    return rig.daemon.call("PUT", "/api/v1/blobs/" + fleet::hash_of(hashed), body, token).status;
  };
  const std::string late = fleet::answer_text({"avx-0.99." + fleet::hash_of(""), {.result = "{}"}});
  EXPECT_EQ(put(late, late, rig.worker_token), 200);
  EXPECT_EQ(put(late, "other bytes", rig.worker_token), 400);
  EXPECT_EQ(put("{}", "{}", rig.worker_token), 400);
  EXPECT_EQ(put(late, late, reader), 403);
  EXPECT_EQ(rig.daemon.call("GET", "/api/v1/blobs/0", {}, reader).status, 403);
  EXPECT_EQ(rig.daemon.call("GET", "/api/v1/projects", {}, rig.worker_token).status, 403);
}

TEST(Fleet, TheDaemonsOwnHostWorksOverTlsOnceALateBrokerIsUp) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "libnats 3.4 reads and writes one TLS connection from two threads without a lock";
#endif
  const TempDir keys;
  const std::string certificate = keys.path() / "cert.pem";
  const std::string key = keys.path() / "key.pem";
  ASSERT_EQ(
      capture({{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
                "/CN=localhost", "-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", certificate}},
              1min)
          .exit.status,
      0);
  NatsServer nats({"-js", "--user", "ops", "--pass", "hunter2", "--tlsverify", "--tlscert", certificate, "--tlskey",
                   key, "--tlscacert", certificate});
  nats.kill();
  const std::string tls = fmt::format("[nats]\nca = '{0}'\ncertificate = '{0}'\nkey = '{1}'\n", certificate, key);
  const std::string url = "tls://ops:hunter2@localhost:" + nats.port();
  const Daemon daemon({.config = "log_level = 'debug'\n" + tls, .arguments = {"--nats", url, "--workers", "1"}});
  EXPECT_EQ(daemon.upload(tiny_case(1)).at("pending"), 1);
  nats.start();
  daemon.await_replays();
  const json::value own = daemon.items("/api/v1/workers").at(0);
  EXPECT_EQ(own.at("remote"), false);
  EXPECT_THAT(hosts_in(daemon.items("findings").at(0)), ElementsAre(std::string(own.at("host").as_string())));
  EXPECT_THAT(daemon.output(), Not(HasSubstr("hunter2")));

  const auto refusal = [&](const std::string& to, const std::string& config) {
    Service worker({{opflake_path(), "worker", "--nats", to, "--config", keys.write("worker.toml", config)}});
    worker.await("trying again");
    return worker.output();
  };
  EXPECT_THAT(refusal("tls://ops:hunter3@localhost:" + nats.port(), tls),
              AllOf(HasSubstr("Authorization"), Not(HasSubstr("hunter3"))));
  EXPECT_THAT(refusal(url, ""), AllOf(HasSubstr("certificate"), Not(HasSubstr("hunter2"))));
}

TEST(Fleet, AWorkerRefusesSettingsThatCannotWork) {
  const TempDir folder;
  const NatsServer nats;
  const std::string url = "nats://me:hunter2@127.0.0.1:" + nats.port();
  const std::vector<std::pair<std::vector<std::string>, std::string>> table{
      {{"worker"}, "--nats"},
      {{"worker", "--nats", url, "--workers", "0"}, "--workers"},
      {{"worker", "--nats", "nats://me:hunter2"}, "HOST:PORT"},
      {{"worker", "--nats", url, "--config", folder.write("a", "nats.credentials = 'absent.creds'")}, "absent.creds"},
      {{"worker", "--nats", url, "--config", folder.write("b", "nats.ca = 'absent.pem'")}, "nats.ca"},
      {{"worker", "--nats", url, "--config", folder.write("c", "nats.key = 'alone.pem'")}, "both certificate and key"},
  };
  for (const auto& [arguments, cause] : table) {
    const Captured ran = run_opflake(arguments);
    EXPECT_EQ(ran.exit.status, 2);
    EXPECT_THAT(ran.err, AllOf(HasSubstr(cause), Not(HasSubstr("hunter2"))));
  }
}

TEST(Fleet, ABrokerWithoutJetStreamIsNamed) {
  const NatsServer nats(std::vector<std::string>{});
  const Daemon daemon({.arguments = {"--nats", nats.url(), "--workers", "0"}});
  wait_until("the warning", [&] { return daemon.output().find("trying again") != std::string::npos; });
  EXPECT_THAT(daemon.output(), HasSubstr("with -js"));
}

}  // namespace
}  // namespace opflake::test
