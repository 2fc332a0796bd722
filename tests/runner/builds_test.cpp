#include "storage/json/records.hpp"
#include "tests/fleet/rig.hpp"
#include "tests/runner/project.hpp"
#include "tests/support/cli.hpp"

namespace opflake::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Builds : public BuiltProject {
 protected:
  /// A branch that breaks the kernel, and adds a test that main lacks.
  std::string pull_request() {
    repository_.shell("git checkout -q -b feature/faster");
    auto files = KernelRepository::kernel("0.75");
    files["suite.py"] = std::string(kSuite) + "def test_new():\n    np.testing.assert_allclose(twice(1), 2)\n";
    std::string commit = repository_.commit("Speed the kernel up", files);
    repository_.shell("git checkout -q main");
    return commit;
  }

  static void report_failures(const Daemon& daemon, const std::string& commit, const std::vector<std::string>& tests) {
    std::map<std::string, std::string> failures;
    for (const std::string& name : tests) failures[name] = wrong_result_text();
    daemon.upload(junit_of(failures), "commit=" + commit);
  }

  static std::vector<Verdict> verdicts_at(const Daemon& daemon, const std::string& commit) {
    daemon.await_replays();
    std::vector<Verdict> verdicts;
    for (const json::value& finding : daemon.items("findings?commit=" + commit))
      verdicts.push_back(json::decode<Verdict>(finding.at("verdict")));
    return verdicts;
  }

  static Verdict verdict_on(const Daemon& daemon, const std::string& commit, const std::string& test = "test_twice") {
    report_failures(daemon, commit, {test});
    return verdicts_at(daemon, commit).at(0);
  }

  static void expect_two_defects(const Daemon& daemon, const std::string& commit) {
    const std::vector<Verdict> verdicts = verdicts_at(daemon, commit);
    EXPECT_EQ(verdicts.size(), 2);
    for (const Verdict& verdict : verdicts) {
      EXPECT_EQ(verdict.basis, Basis::test_rerun) << json::to_text(verdict);
      EXPECT_EQ(verdict.class_, Class::defect);
    }
  }
};

TEST_F(Builds, APullRequestIsRerunAtItsOwnCommitAcrossARestart) {
  const std::string commit = pull_request();
  Daemon daemon({.config = runner_config()});
  hold_builds(daemon.data());
  report_failures(daemon, commit, {"test_twice", "test_new"});
  wait_until("the build", [&] { return builds_of(daemon.data()) == 1; });
  daemon.kill();
  remove(home_in(daemon.data()) / "hold");
  daemon.start();
  expect_two_defects(daemon, commit);
  EXPECT_EQ(builds_of(daemon.data(), commit), 2) << "one that was cut short, and one for both failures";
}

TEST_F(Builds, AWorkerDoesTheSameAcrossItsOwnDeathAndTheDaemons) {
  const std::string commit = pull_request();
  Rig rig(runner_config());
  const std::filesystem::path data = rig.folder.path() / "builder";
  hold_builds(data);
  auto worker = rig.worker("builder", {.config = runner_config()});
  report_failures(rig.daemon, commit, {"test_twice", "test_new"});
  wait_until("the build", [&] { return builds_of(data) == 1; });
  rig.daemon.kill();
  worker->kill();
  remove(home_in(data) / "hold");
  rig.daemon.start();
  worker = rig.worker("builder", {.config = runner_config()});
  expect_two_defects(rig.daemon, commit);
  EXPECT_EQ(builds_of(data, commit), 2);
  EXPECT_EQ(builds_of(rig.daemon.data()), 0);
}

TEST_F(Builds, AFailedBuildShowsItsLogAndClearsNothing) {
  const std::string commit = repository_.commit(
      "Break the build", KernelRepository::kernel("undeclared_name(\"https://a:hunter2@example.org\")"));
  const Daemon daemon({.config = runner_config()});
  report_failures(daemon, commit, {"test_twice", "test_other"});
  for (const Verdict& verdict : verdicts_at(daemon, commit)) {
    EXPECT_THAT(verdict.evidence, Contains(AllOf(HasSubstr("build failed"), HasSubstr("undeclared_name"))));
    EXPECT_FALSE(verdict.cleared);
    EXPECT_THAT(json::to_text(verdict), Not(HasSubstr("hunter2")));
  }
  EXPECT_EQ(builds_of(daemon.data()), 1);
}

TEST_F(Builds, NoSecretOfABuildOrATestIsKept) {
  const std::string own = "k3y-of-no-known-shape", shaped = "ghp_" + std::string(30, 'x');
  const std::string test = "test_says[https://a:hunter2@example.org]";
  const std::string fails = repository_.commit("Print secrets", {{"suite.py", R"(import os, pytest
@pytest.mark.parametrize("url", ["https://a:" + "hunter2@example.org"])
def test_says(url):
    raise RuntimeError("refused " + os.environ["DATASET_KEY"] + " and ghp_" + "x" * 30)
)"}});
  const std::string broken = repository_.commit("Break the build", KernelRepository::kernel("undeclared_name"));
  DaemonOptions options{.config = runner_config() + fmt::format("environment = ['DATASET_KEY={}']", own)};
  options.config.replace(options.config.find("g++"), 0, fmt::format("echo using $DATASET_KEY {}; ", shaped));
  const Daemon daemon(options);
  verdict_on(daemon, fails, test);
  EXPECT_THAT(verdict_on(daemon, broken).evidence, Contains(HasSubstr("using [masked] [masked]")));

  std::string kept;
  for (const json::value& finding : daemon.items("findings"))
    kept += json::to_text(daemon.get(fmt::format("findings/{}", finding.at("id").as_int64())));
  EXPECT_THAT(kept, HasSubstr("refused [masked] and [masked]")) << "a name with a secret is still rerun";
  for (const auto& worktree : std::filesystem::directory_iterator(daemon.data() / "builds/demo/worktrees"))
    kept += read_file(worktree.path() / "outcome");
  for (const std::string& secret : {own, shaped, std::string("hunter2")}) EXPECT_THAT(kept, Not(HasSubstr(secret)));
}

TEST_F(Builds, ACommitOutsideTheListedRefsIsNeverBuilt) {
  const auto on_ref = [&](const std::string& ref) {
    repository_.shell("git checkout -q --detach main");
    std::string commit = repository_.commit("On " + ref);
    repository_.shell("git update-ref " + ref + " HEAD; git checkout -q main");
    return commit;
  };
  const std::string fork = on_ref("refs/pull/7/head"), deleted = on_ref("refs/heads/gone"),
                    unlisted = on_ref("refs/heads/other");
  const std::string lookalike(40, 'a');
  on_ref("refs/heads/" + lookalike.substr(0, 12));
  Daemon daemon({.config = runner_config()});
  const auto expect_refused = [&](const std::string& commit, const char* why = "none of the runner's refs") {
    EXPECT_THAT(verdict_on(daemon, commit).evidence, Contains(HasSubstr(why))) << commit;
  };
  expect_refused(fork);
  expect_refused(lookalike.substr(0, 12));
  expect_refused("refs/pull/7/head", "no commit hash");
  // The next two were fetched while they were listed.
  repository_.shell("git branch -D gone");
  expect_refused(deleted);
  daemon.stop();
  daemon.options().config += "refs = ['refs/heads/main']";
  daemon.start();
  expect_refused(unlisted);
  EXPECT_EQ(builds_of(daemon.data()), 0);

  daemon.stop();
  daemon.options().config = runner_config() + "refs = ['refs/pull/*/head']";
  daemon.start();
  verdict_on(daemon, fork, "test_absent");
  daemon.await_replays();
  EXPECT_EQ(builds_of(daemon.data(), fork), 1);
}

TEST_F(Builds, NeitherABuildNorATestCanReadTheDaemonsFiles) {
  Daemon daemon;
  daemon.stop();
  const std::filesystem::path beside = daemon.data().parent_path();
  write_file(beside / "public", "a dataset");
  // The script prints each thing that it can reach. The folder of the daemon's files is readable, but for those files.
  const std::string script =
      fmt::format(R"(import glob, pathlib, socket
def reached():
    found = []
    for file in [*pathlib.Path("{}").rglob("*"), *pathlib.Path("{}").rglob("*")]:
        if file.is_file() and file.read_bytes():
            found.append(file.name)
    found += ["the daemon's process" for file in glob.glob("/proc/*/cmdline") if b"serve" in open(file, "rb").read()]
    if socket.socket().connect_ex(("127.0.0.1", {})) == 0:
        found.append("the daemon's port")
    return found
assert reached() == ["public"], reached()
def test_twice():
    assert reached() == ["public"]
)",
                  beside.string(), repository_.path().string(), daemon.url().substr(daemon.url().rfind(':') + 1));
  const std::string commit = repository_.commit("Look around", {{"suite.py", script}});
  daemon.options().config =
      runner_config() + fmt::format("readable = ['{}', '{}']", beside.string(), repository_.path().string());
  daemon.options().config.replace(daemon.options().config.find("g++"), 0, "/usr/bin/python3 suite.py && ");
  daemon.start();
  ASSERT_FALSE(read_file(daemon.data() / "admin.token").empty());
  EXPECT_THAT(verdict_on(daemon, commit).evidence, Contains(HasSubstr("did not fail")));
}

TEST_F(Builds, NothingIsBuiltWithoutASandboxOrAnotherUser) {
  const std::string commit = repository_.commits[0];
  const Daemon same_user({.config = runner_config() + "isolation = 'user'"});
  EXPECT_THAT(verdict_on(same_user, commit).evidence, Contains(HasSubstr("only for a worker under another user")));
  Rig rig(runner_config());
  const auto worker = rig.worker("beside", {.config = runner_config() + "isolation = 'user'"});
  EXPECT_THAT(verdict_on(rig.daemon, commit).evidence, Contains(HasSubstr("only for a worker under another user")));
  const Daemon no_sandbox({.config = runner_config(), .wrapper = {"env", "PATH=/absent"}});
  EXPECT_THAT(verdict_on(no_sandbox, commit).evidence, Contains(HasSubstr("there is no sandbox")));
  EXPECT_EQ(builds_of(same_user.data()) + builds_of(rig.folder.path() / "beside") + builds_of(no_sandbox.data()), 0);
}

TEST_F(Builds, TheDoctorTriesTheRepositoryAndKeepsItsPassword) {
  const TempDir folder;
  const auto doctor = [&](const std::string& config) {
    return run_opflake({"doctor", "--config", folder.write("c", config)});
  };
  EXPECT_THAT(doctor(runner_config()).out, testing::ContainsRegex("runner of demo +ok"));
  const std::string said =
      doctor(fmt::format("[projects.demo.runner]\ncommand = ['true']\nrepository = 'file://a:hunter2@b{}'",
                         (folder.path() / "absent").string()))
          .out;
  EXPECT_THAT(said, testing::ContainsRegex("runner of demo +broken"));
  EXPECT_THAT(said, Not(HasSubstr("hunter2")));
}

}  // namespace
}  // namespace opflake::test
