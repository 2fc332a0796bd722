#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "storage/sqlite/db.hpp"
#include "tests/support/daemon.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test {
namespace {

using testing::HasSubstr;

void edit_database(const Daemon& daemon, const std::string& sql) {
  store::Db(daemon.data() / "opflake.db", store::Db::OpenMode::write).script(sql);
}

TEST(Configuration, AMistakeIsNamed) {
  const TempDir folder;
  const std::map<std::string, std::string> mistakes{
      {"wrokers = 2", "unknown key wrokers"},
      {"[projects.a.runner]\ncomand = ['x']", "unknown key projects.a.runner.comand"},
      {"workers = 'two'", "workers: expected a whole number"},
      {"[projects.a]\nrequired_isa = ['avx3']", "avx512"},
      {"[projects.a.providers.github]\nrepository = 'a/b'", "secret"},
      {"\nlisten = ", "line 2"},
      {"listen = '8470'", "HOST:PORT"},
  };
  for (const auto& [text, cause] : mistakes) {
    const Captured ran =
        run_opflake({"serve", "--data", folder.path() / "data", "--config", folder.write("opflake.toml", text)});
    EXPECT_EQ(ran.exit.status, 2) << text;
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }
}

TEST(Configuration, AFlagWinsOverAVariableAndThatOverTheFile) {
  const auto slots = [](DaemonOptions options) {
    return Daemon(std::move(options)).items("/api/v1/workers").at(0).at("slots");
  };
  const std::string file = "\xEF\xBB\xBFworkers = 3\r\n";
  EXPECT_EQ(slots({file}), 3);
  EXPECT_EQ(slots({file, {}, {"env", "OPFLAKE_WORKERS=4"}}), 4);
  EXPECT_EQ(slots({file, {"--workers", "1"}, {"env", "OPFLAKE_WORKERS=4"}}), 1);
}

TEST(Operations, ServesHttps) {
  const TempDir folder;
  const std::string certificate = folder.path() / "certificate.pem";
  const std::string key = folder.path() / "key.pem";
  const auto run = [](std::vector<std::string> argv) { return capture({std::move(argv)}, std::chrono::minutes(1)); };
  run({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
       "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate});
  const Daemon daemon({fmt::format("[tls]\ncertificate = '{}'\nkey = '{}'", certificate, key)});
  ASSERT_THAT(daemon.url(), testing::StartsWith("https://"));
  const auto upload = [&](const std::string& authorities) {
    return run_opflake(
        {"upload", "--retries=0", "--project=demo", folder.write("junit.xml", junit_of({{"a", ""}}))},
        {{"OPFLAKE_URL", daemon.url()}, {"OPFLAKE_TOKEN", daemon.token()}, {"SSL_CERT_FILE", authorities}});
  };
  EXPECT_THAT(upload("").err, HasSubstr("certificate"));
  EXPECT_THAT(upload(certificate).out, HasSubstr("1 total"));
}

TEST(Operations, ServesUnderAProxysPathWhetherOrNotItIsStripped) {
  const Daemon daemon({"public_url = 'https://ci.example/tools/opflake/'"});
  EXPECT_EQ(daemon.call("GET", "/tools/opflake/api/v1/session").status, 200);
  EXPECT_EQ(daemon.call("GET", "/api/v1/session").status, 200);
  EXPECT_EQ(daemon.call("GET", "/tools/opflake").headers.at("location"), "opflake/");
  EXPECT_THAT(daemon.output(), HasSubstr("https://ci.example/tools/opflake/?token="));
}

TEST(Operations, CountsAndLogsRequests) {
  const Daemon daemon;
  const Answer answer = daemon.call("POST", "runs", junit_of({{"a", ""}, {"b", ""}}));
  EXPECT_THAT(daemon.output(), HasSubstr(answer.headers.at("x-request-id") + ": POST /api/v1/projects/demo/runs 201"));
  const std::string metrics = daemon.call("GET", "/metrics", "", "").body;
  EXPECT_THAT(metrics, HasSubstr("opflake_results_total 2\n"));
  EXPECT_THAT(metrics,
              HasSubstr(R"(opflake_http_requests_total{route="/api/v1/projects/{project}/runs",status="201"} 1)"));
  EXPECT_THAT(metrics, testing::Not(HasSubstr("demo")));
}

TEST(Operations, TheWriteAheadLogIsEmptied) {
  const Daemon daemon;
  daemon.upload(junit_of({{"a", wrong_result_text()}}));
  wait_until("a checkpoint", [&] { return std::filesystem::file_size(daemon.data() / "opflake.db-wal") == 0; });
  EXPECT_EQ(daemon.items("findings").size(), 1U);
}

TEST(Operations, ABackupOfARunningDaemonRestores) {
  Daemon daemon;
  daemon.upload(junit_of({{"a", wrong_result_text()}, {"b", ""}}), "commit=c1");
  const json::array tests = daemon.items("tests");
  const TempDir folder;
  const std::string copy = folder.path() / "backup.db";
  ASSERT_EQ(run_opflake({"backup", copy, "--data", daemon.data()}).exit.status, 0);
  EXPECT_EQ(run_opflake({"backup", copy, "--data", daemon.data()}).exit.status, 2);
  daemon.upload(junit_of({{"later", ""}}));

  daemon.stop();
  std::filesystem::remove_all(daemon.data());
  std::filesystem::create_directory(daemon.data());
  std::filesystem::copy(copy, daemon.data() / "opflake.db");
  daemon.start();
  EXPECT_EQ(daemon.items("tests"), tests);
  EXPECT_EQ(daemon.upload(junit_of({{"later", ""}})).at("id"), 2);
}

TEST(Operations, ASecondDaemonOrANewerDatabaseIsRefused) {
  Daemon daemon;
  const auto serve = [&] { return run_opflake({"serve", "--data", daemon.data(), "--listen", "127.0.0.1:0"}); };
  EXPECT_THAT(serve().err, HasSubstr("another daemon"));
  daemon.stop();
  edit_database(daemon, "pragma user_version = 99");
  const std::string before = read_file(daemon.data() / "opflake.db");
  const Captured ran = serve();
  EXPECT_EQ(ran.exit.status, 2);
  EXPECT_THAT(ran.err, HasSubstr("newer release"));
  EXPECT_TRUE(read_file(daemon.data() / "opflake.db") == before);
}

TEST(Operations, ADatabaseOfFormat1OpensWhole) {
  Daemon daemon;
  daemon.stop();
  std::filesystem::remove_all(daemon.data());
  std::filesystem::create_directory(daemon.data());
  store::Db(daemon.data() / "opflake.db", store::Db::OpenMode::create)
      .script(read_file(source_path("storage/sqlite/migrations/001.sql")) +
              read_file(source_path("tests/daemon/format-1.sql")));
  daemon.start();

  EXPECT_EQ(daemon.items("runs").size(), 5U);
  EXPECT_EQ(daemon.items("findings?sort=test").size(), 4U);
  EXPECT_EQ(daemon.items("quarantines?all=true").at(0).at("owner"), "kernels");
  EXPECT_EQ(json::print(daemon.get("history?test=suite.test_fixed").at("passes")), "[[1,2,3]]");
  EXPECT_EQ(daemon.items("tests?q=softmax").at(0).at("first_bad_commit"), "c3");
  const json::array attention = daemon.items("attention");
  ASSERT_EQ(attention.size(), 2U);
  EXPECT_EQ(attention[0].at("test"), "suite.test_softmax");
  EXPECT_EQ(attention[0].at("cells_from"), "surrogate");
  wait_until("new verdicts", [&] { return daemon.get("gate?commit=c4").at("waiting").as_array().empty(); });
  const json::value gate = daemon.get("gate?commit=c4");
  EXPECT_EQ(gate.at_pointer("/blocking/0/verdict/severity"), "wrong-result");
  EXPECT_EQ(gate.at_pointer("/excused/0/test"), "sum");
}

TEST(Operations, VerdictsOfOlderRulesAreMadeAgain) {
  Daemon daemon;
  daemon.upload(junit_of({{"a", wrong_result_text()}}), "commit=c1");
  daemon.stop();
  edit_database(daemon, R"(update project set rules = 0;
      update failure set rules = 0, own_class = 'tolerance-marginal', class = 'tolerance-marginal', own_severity = 'rounding',
                         basis = 'op-replay', cleared = 1)");
  daemon.start();
  EXPECT_NE(daemon.get("gate?commit=c1").at("decision"), "pass");
  EXPECT_EQ(daemon.items("findings?class=defect").size(), 1U);
  EXPECT_EQ(daemon.get("gate?commit=c1").at("decision"), "block");
}

TEST(Operations, RetentionFreesSpaceAndKeepsVerdicts) {
  Daemon daemon;
  std::mt19937_64 random(1);
  std::map<std::string, std::string> tests;
  for (int i = 0; i < 60; ++i) {
    std::string& text = tests[fmt::format("test_{}", i)] = wrong_result_text();
    for (int line = 0; line < 1000; ++line) text += fmt::format("block x{:016x}\n", random());
  }
  daemon.upload(junit_of(tests), "commit=old");
  daemon.upload(junit_of({{"recent", wrong_result_text()}}), "commit=new");
  daemon.post("tokens", R"({"name": "ci", "scope": "read"})");
  const json::value verdict = daemon.get("findings/1").at("verdict");
  daemon.stop();
  edit_database(daemon, "update run set received = 0 where id = 1");
  const auto size = [&] { return std::filesystem::file_size(daemon.data() / "opflake.db"); };
  const std::uintmax_t before = size();

  daemon.options().config = "retention_days = 30";
  daemon.start();
  wait_until("the file to shrink", [&] { return size() < before / 2; });
  EXPECT_EQ(daemon.get("findings/1").at("verdict"), verdict);
  EXPECT_EQ(daemon.get("findings/1").at("excerpt"), "");
  EXPECT_NE(daemon.items("findings?commit=new").at(0).at("excerpt"), "");
  EXPECT_EQ(daemon.get("gate?commit=old").at("blocking_count"), 60);
  EXPECT_EQ(daemon.items("audit").size(), 1U);
}

}  // namespace
}  // namespace opflake::test
