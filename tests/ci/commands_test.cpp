#include <fmt/format.h>
#include <gmock/gmock.h>

#include <future>

#include "server/ci/client/variables.hpp"
#include "server/ci/payload.hpp"
#include "server/ingest/machine.hpp"
#include "tests/ci/stand_in.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test {
namespace {

using ci::Facts;
using ci::text_at;
using testing::HasSubstr;
using testing::SizeIs;

TEST(Environment, EachCiSystemsVariablesAreRead) {
  const std::vector<std::pair<Facts, Facts>> rows{
      {{{"GITHUB_ACTIONS", "true"},
        {"GITHUB_REPOSITORY", "acme/net"},
        {"GITHUB_SHA", "a1"},
        {"GITHUB_HEAD_REF", "fix"},
        {"GITHUB_REF_NAME", "7/merge"},
        {"GITHUB_JOB", "ops"},
        {"GITHUB_RUN_ID", "41"},
        {"GITHUB_RUN_ATTEMPT", "2"},
        {"GITHUB_SERVER_URL", "https://git.example"}},
       {{"commit", "a1"},
        {"branch", "fix"},
        {"job", "ops"},
        {"run", "41"},
        {"attempt", "2"},
        {"url", "https://git.example/acme/net/actions/runs/41"}}},
      {{{"GITHUB_ACTIONS", "true"},
        {"GITHUB_REPOSITORY", "acme/net"},
        {"GITHUB_REF_TYPE", "tag"},
        {"GITHUB_REF_NAME", "v1"}},
       {{"tag", "v1"}}},
      {{{"GITHUB_ACTIONS", "true"},
        {"GITHUB_REPOSITORY", "acme/net"},
        {"GITHUB_HEAD_REF", "main"},
        {"GITHUB_BASE_REF", "main"},
        {"GITHUB_REF_NAME", "7/merge"}},
       {{"branch", "7/merge"}}},
      {{{"GITLAB_CI", "true"},
        {"CI_PROJECT_NAME", "net"},
        {"CI_COMMIT_SHA", "a1"},
        {"CI_COMMIT_REF_NAME", "main"},
        {"CI_JOB_NAME", "ops 1/2"},
        {"CI_PIPELINE_ID", "31"},
        {"CI_JOB_RETRY_COUNT", "0"}},
       {{"commit", "a1"}, {"branch", "main"}, {"job", "ops 1/2"}, {"run", "31"}, {"attempt", "1"}}},
      {{{"JENKINS_URL", "j"},
        {"GIT_URL", "git@git.example:acme/net.git"},
        {"GIT_COMMIT", "a1"},
        {"GIT_BRANCH", "origin/fix/gelu"},
        {"JOB_NAME", "ops"},
        {"BUILD_NUMBER", "12"}},
       {{"commit", "a1"}, {"branch", "fix/gelu"}, {"job", "ops"}, {"run", "12"}}},
      {{{"JENKINS_URL", "j"},
        {"GIT_URL", "https://git.example/net/"},
        {"BRANCH_NAME", "PR-7"},
        {"CHANGE_BRANCH", "fix"},
        {"JOB_NAME", "ml/net/PR-7"}},
       {{"branch", "fix"}, {"job", "ml/net"}}},
      {{{"BUILDKITE_BUILD_ID", "b-1"},
        {"BUILDKITE_PIPELINE_SLUG", "net"},
        {"BUILDKITE_COMMIT", "HEAD"},
        {"BUILDKITE_BRANCH", "main"},
        {"BUILDKITE_LABEL", "ops"},
        {"BUILDKITE_PARALLEL_JOB", "3"},
        {"BUILDKITE_RETRY_COUNT", "1"}},
       {{"branch", "main"}, {"job", "ops 3"}, {"run", "b-1"}, {"attempt", "2"}}},
      {{{"TEAMCITY_VERSION", "2025"},
        {"TEAMCITY_PROJECT_NAME", "net"},
        {"BUILD_VCS_NUMBER_*", "a1"},
        {"TEAMCITY_BUILDCONF_NAME", "ops"},
        {"BUILD_NUMBER", "1.0.7"}},
       {{"commit", "a1"}, {"job", "ops"}, {"run", "1.0.7"}}},
  };
  for (auto row : rows) {
    const ci::CiEnvironment found = ci::read_ci([&](const char* name) { return row.first[name]; });
    EXPECT_EQ(found.facts, row.second);
    EXPECT_EQ(found.project, "net");
  }
  EXPECT_EQ(ci::read_ci([](const char*) { return ""; }).project, "default");
}

// Runs the command in a folder of its own, and in no environment but the one given: these tests may run in CI too.
class Commands : public testing::Test {
 protected:
  Captured run(std::vector<std::string> arguments, const std::string& url, const std::string& token,
               Facts environment = {}) const {
    arguments.insert(arguments.begin(), opflake_path());
    environment.insert({{"OPFLAKE_URL", url},
                        {"OPFLAKE_TOKEN", token},
                        {"PATH", std::getenv("PATH")},
                        {"GIT_CEILING_DIRECTORIES", folder.path().parent_path()}});
    return capture({arguments, environment, false, folder.path()}, std::chrono::minutes(2));
  }

  Captured run(const Daemon& daemon, std::vector<std::string> arguments, Facts environment = {}) const {
    environment.insert({{"GITHUB_ACTIONS", "true"},
                        {"GITHUB_REPOSITORY", "acme/demo"},
                        {"GITHUB_SHA", "a1"},
                        {"GITHUB_REF_NAME", "main"},
                        {"GITHUB_JOB", "ops"}});
    return run(std::move(arguments), daemon.url() + "/", daemon.token() + "\n", environment);
  }

  TempDir folder;
  const std::string good = folder.write("good.xml", junit_of({{"gelu", ""}, {"relu", ""}}));
  const std::string bad = folder.write("bad.xml", junit_of({{"gelu", wrong_result_text()}}));
};

TEST_F(Commands, AFolderIsOneRunFromThisMachineAndAResendChangesNothing) {
  const Daemon daemon;
  std::filesystem::create_directories(folder.path() / "out/.git");
  folder.write("out/.git/config", "hidden");
  folder.write("out/größe.xml", junit_of({{"softmax", ""}}));
  std::filesystem::copy(bad, folder.path() / "out");
  const Captured first = run(daemon, {"upload", "out", "out/bad.xml"});
  EXPECT_EQ(first.exit.status, 0) << first.err;
  EXPECT_THAT(first.out, testing::AllOf(HasSubstr("suite.gelu"), HasSubstr("wrong-result"),
                                        HasSubstr("/#/p/demo/findings/"), HasSubstr("2 total, 1 failed")));

  std::filesystem::last_write_time(folder.path() / "out/bad.xml", {});
  const json::value again = json::parse(run(daemon, {"upload", "--json", "out"}).out);
  EXPECT_THAT(daemon.items("runs"), SizeIs(1));
  EXPECT_THAT(again.at("findings").as_array(), SizeIs(1));
  EXPECT_THAT(again.at("rejected").as_array(), SizeIs(0));
  EXPECT_EQ(again.at("commit"), "a1");
  EXPECT_EQ(text_at(again, "/machine/cpu"), ingest::read_machine(read_file("/proc/cpuinfo")).cpu);

  const json::value capped =
      json::parse(run(daemon, {"upload", "--json", good, "--job", "a&b c"}, {{"ONEDNN_MAX_CPU_ISA", "SSE41"}}).out);
  EXPECT_EQ(capped.at("job"), "a&b c");
  EXPECT_EQ(text_at(capped, "/machine/isa"), "sse41");
}

TEST_F(Commands, WhatCannotBeUploadedIsRefusedWithItsCause) {
  const Daemon daemon;
  std::filesystem::create_directory(folder.path() / "none");
  const std::vector<std::pair<std::vector<std::string>, std::string>> rows{
      {{"upload", "missing.xml"}, "missing.xml"},
      {{"upload", "none"}, "holds no files"},
      {{"upload", folder.write("empty.log", "")}, "empty"},
      {{"upload", good, "--isa", "altivec"}, "avx2"},
      {{"upload", good, "--token", "wrong"}, "401: OPFLAKE_TOKEN"}};
  for (const auto& [arguments, cause] : rows) {
    const Captured refused = run(daemon, arguments);
    EXPECT_EQ(refused.exit.status, 2) << cause;
    EXPECT_THAT(refused.err, HasSubstr(cause));
  }
}

TEST_F(Commands, TheAddressMayBeAnyOfTheDaemonsThatPeoplePaste) {
  const Daemon daemon;
  run(daemon, {"upload", good});
  const std::string& url = daemon.url();
  for (const std::string& pasted : {url.substr(url.find("127")), " " + url + "/\r\n", url + "/api/v1/",
                                    url + "/?token=" + daemon.token(), url + "/#/p/demo/runs?job=ops"}) {
    const Captured gate = run({"gate", "--project", "demo", "--commit", "a1"}, pasted, daemon.token());
    EXPECT_EQ(gate.err, "opflake: pass: " + url + "/#/p/demo/release?commit=a1\n") << pasted;
  }
  EXPECT_THAT(run(daemon, {"gate", "--project", "net"}).err, HasSubstr("OPFLAKE_PROJECT"));
}

TEST_F(Commands, OutsideCiGitNamesTheCommit) {
  const auto git = [&](const std::string& words) {
    return capture(
        {.argv = {"sh", "-c", "git -c user.name=a -c user.email=a@b.example " + words}, .directory = folder.path()},
        std::chrono::minutes(1));
  };
  const Daemon daemon;
  EXPECT_THAT(run({"upload", bad}, daemon.url(), daemon.token()).err, HasSubstr("it has no --commit"));
  ASSERT_EQ(git("init -q -b trunk").exit.status, 0);
  git("commit -q --allow-empty --no-gpg-sign -m first");
  EXPECT_EQ(run({"upload", good, "--commit", "HEAD"}, daemon.url(), daemon.token()).exit.status, 0);
  const json::value stored = daemon.items("/api/v1/projects/default/runs").at(0);
  EXPECT_EQ(text_at(stored, "/commit") + "\n", git("rev-parse HEAD").out);
  EXPECT_EQ(stored.at("branch"), "trunk");
  EXPECT_EQ(run({"gate"}, daemon.url(), daemon.token()).exit.status, 0);
}

TEST_F(Commands, ARetrySendsTheSameRequestAfterTheWaitThatWasAskedFor) {
  StandIn proxy;
  proxy.on("POST /api/v1/projects/default/runs",
           {{.status = 502},
            {.status = 503, .headers = {{"retry-after", "1"}}},
            {.status = 201, .body = R"({"id": 1, "counts": {"total": 2}, "pending": 0})"}});
  const Captured upload = run({"upload", good, bad}, proxy.url(), "t");
  EXPECT_EQ(upload.exit.status, 0) << upload.err;
  EXPECT_THAT(upload.err, HasSubstr("503; trying again in 1 s"));
  const std::vector<http::Request> tries = proxy.requests("POST");
  ASSERT_THAT(tries, SizeIs(3));
  EXPECT_TRUE(tries[0].body.starts_with("\x28\xb5\x2f\xfd"));
  EXPECT_TRUE(tries[0].body == tries[2].body && tries[0].query == tries[2].query);
}

TEST_F(Commands, TheGateWaitsForEveryJobAndOpensOnlyOnAPass) {
  Daemon daemon({"[projects.demo]\nrequired_jobs = ['ops', 'slow']"});
  run(daemon, {"upload", good});
  const Captured early = run(daemon, {"gate", "--timeout", "0"});
  EXPECT_EQ(early.exit.status, 1);
  EXPECT_THAT(early.out, HasSubstr("slow"));

  auto waiting = std::async(std::launch::async, [&] { return run(daemon, {"gate"}); });
  run(daemon, {"upload", good, "--job", "slow"});
  EXPECT_EQ(waiting.get().exit.status, 0);

  run(daemon, {"upload", bad, "--commit", "b2"});
  const std::string summary = folder.write("summary.md", "Earlier steps\n");
  EXPECT_EQ(run(daemon, {"gate", "--commit", "b2"}, {{"GITHUB_STEP_SUMMARY", summary}}).exit.status, 1);
  EXPECT_THAT(read_file(summary), testing::AllOf(testing::StartsWith("Earlier steps\n## "), HasSubstr("gelu")));

  EXPECT_EQ(run(daemon, {"gate", "--token", "wrong"}).exit.status, 1);
  daemon.stop();
  const Captured unreachable = run(daemon, {"gate", "--retries", "1"});
  EXPECT_EQ(unreachable.exit.status, 1);
  EXPECT_THAT(unreachable.err, HasSubstr("cannot reach the daemon at " + daemon.url()));
}

TEST_F(Commands, AWrongResultOnOlderXeonsReadsIsaDependentAndBlocks) {
  const Daemon daemon;
  for (const std::string commit : {"c1", "c2", "c3"}) {
    for (const std::string cpu : {"CPU E5-2620 v2 @ 2.10GHz", "CPU E5-2620 v3 @ 2.40GHz", "Gold 6148 CPU @ 2.40GHz"}) {
      run(daemon, {"upload", cpu.starts_with("Gold") ? good : bad, "--commit", commit, "--wait", "0", "--cpu",
                   "Intel(R) Xeon(R) " + cpu});
    }
  }
  const Captured gate = run(daemon, {"gate", "--commit", "c3", "--json"});
  EXPECT_EQ(gate.exit.status, 1);
  const json::value verdict = json::parse(gate.out).at_pointer("/blocking/0/verdict");
  EXPECT_EQ(verdict.at("class"), "isa-dependent");
  EXPECT_EQ(verdict.at("severity"), "wrong-result");
}

}  // namespace
}  // namespace opflake::test
