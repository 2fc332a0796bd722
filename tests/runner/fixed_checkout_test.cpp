#include <fmt/format.h>
#include <gmock/gmock.h>

#include <csignal>
#include <future>

#include "server/runner/jobs.hpp"
#include "storage/json/trial.hpp"
#include "tests/support/daemon.hpp"
#include "tests/support/repository.hpp"

namespace opflake::runner {
namespace {

using rerun::JobResult;
using testing::HasSubstr;

constexpr std::string_view kSuite = R"(
import fcntl, os, time
import numpy as np

def leave_a_process():
    lock = os.open("left.lock", os.O_CREAT)
    fcntl.flock(lock, fcntl.LOCK_SH)
    os.posix_spawnp("sleep", ["sleep", "600"], {}, setsid=True, file_actions=[(os.POSIX_SPAWN_DUP2, lock, 0)])

def test_tight():
    x = np.arange(1, 99, dtype="f4") / 7
    np.testing.assert_allclose(np.sqrt(x) ** 2, x, rtol=1e-9)

def test_environment():
    leave_a_process()
    print("x" * 3_000_000)
    assert "OPFLAKE_TOKEN" not in os.environ and os.environ["MINE"] == "a=b"

def test_hangs():
    leave_a_process()
    time.sleep(600)

def test_grows():
    held = np.ones(50_000_000)
    time.sleep(600)
)";

/// A project's checkout, with its runner.
class RerunJob : public testing::Test {
 protected:
  void SetUp() override {
    if (!test::has_sandbox()) GTEST_SKIP() << "bubblewrap does not work here";
    folder_.write("test_a.py", kSuite);
    folder_.write(".gitignore", "left.lock\n*.xml\n");
    commit_ =
        shell("git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a && git rev-parse HEAD")
            .substr(0, 40);
  }

  std::string shell(const std::string& script) const {
    return capture({.argv = {"sh", "-c", script}, .directory = folder_.path()}, std::chrono::minutes(2)).out;
  }
  JobResult job(const std::string& test, const std::stop_token& stop = {}) const {
    return json::from_text<JobResult>(
        run_rerun(runner_, {.builds = builds_.path()}, rerun_request(test, commit_), stop));
  }
  bool left_a_process() const { return shell("flock -n left.lock echo free").empty(); }

  TempDir folder_, builds_;
  std::string commit_;
  Runner runner_{.folder = folder_.path(),
                 .command = {"/usr/bin/python3", "-m", "pytest"},
                 .profiles = {"host"},
                 .environment = {"MINE=a=b"}};
};

TEST_F(RerunJob, KeepsSecretsAndLeavesNoProcess) {
  ::setenv("OPFLAKE_TOKEN", "secret", 1);
  const JobResult result = job("test_a.test_environment");
  ::unsetenv("OPFLAKE_TOKEN");
  ASSERT_TRUE(result.finding) << result.problem;
  EXPECT_EQ(result.finding->verdict.class_, Class::stable);
  EXPECT_EQ(result.commit, commit_);
  EXPECT_FALSE(result.dirty);
  EXPECT_FALSE(left_a_process());
}

TEST_F(RerunJob, RunsOnlyListedNamesAndNoticesLocalChanges) {
  folder_.write("conftest.py", "");
  for (const std::string name : {"", "test_a", "--version", "test_a.test_tight; touch made"}) {
    const JobResult result = job(name);
    EXPECT_FALSE(result.finding) << name;
    EXPECT_THAT(result.problem, HasSubstr("lists"));
    EXPECT_TRUE(result.dirty);
  }
  EXPECT_FALSE(exists(folder_.path() / "made"));
}

TEST_F(RerunJob, EndsAtItsLimits) {
  runner_.memory_limit_mb = 300;
  EXPECT_THAT(job("test_a.test_grows").problem, HasSubstr("memory limit of 300 MB"));
  runner_.time_limit_seconds = 1;
  runner_.command = {"sh", "-c", "sleep 600", "pytest"};
  EXPECT_THAT(job("test_a.test_tight").problem, HasSubstr("time limit of 1 s"));
}

TEST_F(RerunJob, HidesTheCheckoutsCredentialsAndASecretInsideIt) {
  folder_.write("test_b.py", R"(import pathlib
def test_sees():
    files = [file for file in pathlib.Path().rglob("*") if file.is_file() and file.suffix not in (".py", ".pyc")]
    assert [file for file in files if b"hunter2" in file.read_bytes()] == [pathlib.Path("public")]
)");
  shell(
      "git remote add origin https://a:hunter2@example.org/a; mkdir data; echo hunter2 | tee public data/token a.toml");
  const RunnerHost site{.builds = builds_.path(), .secrets = {folder_.path() / "data", folder_.path() / "a.toml"}};
  const auto result = json::from_text<JobResult>(run_rerun(runner_, site, rerun_request("test_b.test_sees", ""), {}));
  ASSERT_TRUE(result.finding) << result.problem;
  EXPECT_EQ(result.finding->verdict.class_, Class::stable) << json::to_text(result.finding->verdict);
}

TEST_F(RerunJob, RunsTheInterpreterOfAVirtualEnvironment) {
  const TempDir environment;
  shell("/usr/bin/python3 -m venv --without-pip --system-site-packages " + environment.path().string());
  runner_.command[0] = environment.path() / "bin/python";
  const JobResult result = job("test_a.test_environment");
  EXPECT_TRUE(result.finding) << result.problem;
}

TEST_F(RerunJob, StopsWhenAsked) {
  const std::stop_source stop;
  auto running = std::async(std::launch::async, [&] { return job("test_a.test_hangs", stop.get_token()); });
  test::wait_until("the test's start", [&] { return left_a_process(); });
  stop.request_stop();
  EXPECT_THROW(running.get(), Unavailable);
  EXPECT_FALSE(left_a_process());
}

TEST_F(RerunJob, TheCommandCleansUpWhenInterrupted) {
  const TempDir scratch;
  Child command({.argv = {test::opflake_path(), "rerun", "--only=test_a.test_hangs", "--cpu=host", "--",
                          "/usr/bin/python3", "-m", "pytest"},
                 .environment = {{"TMPDIR", scratch.path()}},
                 .directory = folder_.path()});
  test::wait_until("the test's start", [&] { return left_a_process(); });
  command.signal(SIGINT);
  EXPECT_EQ(command.wait_until(after(std::chrono::minutes(2))).value().status, 128 + SIGINT);
  EXPECT_FALSE(left_a_process());
  EXPECT_TRUE(is_empty(scratch.path()));
}

TEST_F(RerunJob, TheDaemonClearsOnlyTheCommitThatItTested) {
  shell("/usr/bin/python3 -m pytest -k tight --junitxml=report.xml");
  const test::Daemon daemon({.config = fmt::format("[projects.demo.runner]\nfolder = '{}'\ncommand = "
                                                   "['/usr/bin/python3', '-m', 'pytest']\nprofiles = ['host']\n",
                                                   runner_.folder)});
  const std::string other(40, 'a');
  for (const std::string& commit : {commit_, other}) {
    daemon.upload(read_file(folder_.path() / "report.xml"), "commit=" + commit);
    daemon.await_replays();
    const auto verdict = json::decode<Verdict>(daemon.items("findings?commit=" + commit).at(0).at("verdict"));
    EXPECT_EQ(verdict.cleared, commit == commit_) << json::to_text(verdict);
    EXPECT_EQ(verdict.basis == Basis::test_rerun, commit == commit_);
    if (commit == other) {
      EXPECT_THAT(verdict.evidence, testing::Contains(HasSubstr("fixed checkout is at commit")));
    }
    EXPECT_EQ(daemon.get("gate?commit=" + commit).at("decision"), commit == commit_ ? "pass" : "block");
  }
}

}  // namespace
}  // namespace opflake::runner
