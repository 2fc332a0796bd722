#include <fmt/format.h>
#include <gmock/gmock.h>

#include <csignal>

#include "storage/json/bisection.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/repository.hpp"
#include "tests/support/service.hpp"

namespace opflake::bisect {
namespace {

using test::KernelRepository;
using testing::Contains;
using testing::HasSubstr;
using Words = std::vector<std::string>;

class BisectCommand : public testing::Test {
 protected:
  Launch launch_of(const Words& words) const {
    Launch launch{.argv = {test::opflake_path(), "bisect", "--json", "--good", repository_.commits[0], "--bad", "main"},
                  .environment = {{"XDG_CACHE_HOME", cache_.path()}},
                  .directory = repository_.path()};
    launch.argv.insert(launch.argv.end(), words.begin(), words.end());
    return launch;
  }

  Conclusion bisect(const Words& words = {"--build", KernelRepository::kBuild, "--", KernelRepository::kTest}) {
    const std::string snapshot = "find . -type f -printf '%p %s %T@\\n' | sort";
    const std::string before = repository_.shell(snapshot);
    ran_ = capture(launch_of(words), std::chrono::minutes(10));
    EXPECT_EQ(repository_.shell(snapshot), before) << "the checkout was touched";
    if (ran_.exit.status != 0) throw std::runtime_error(ran_.err);
    return json::from_text<Conclusion>(ran_.out);
  }

  /// 64 commits after the good one.
  std::string break_with(const std::string& error) {
    repository_.fill_to(41);
    std::string culprit = repository_.commit("Speed the kernel up", KernelRepository::kernel(error));
    repository_.fill_to(65);
    return culprit;
  }

  KernelRepository repository_;
  TempDir cache_;
  Captured ran_;
};

TEST_F(BisectCommand, NamesAPlainBreak) {
  const std::string culprit = break_with("0.5");
  repository_.shell("echo unsaved >> kernel.hpp");
  const Conclusion found = bisect();
  EXPECT_EQ(found.first_bad_commit, culprit) << ran_.out;
  EXPECT_EQ(found.subject, "Speed the kernel up");
  EXPECT_TRUE(is_empty(cache_.path() / "opflake/bisect"));
}

TEST_F(BisectCommand, NamesABreakOnOneCpuAlone) {
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "this host lacks AVX2";
  const std::string culprit = break_with(R"(__builtin_cpu_supports("avx") && !__builtin_cpu_supports("avx2"))");
  const Conclusion found = bisect();
  EXPECT_EQ(found.first_bad_commit, culprit) << ran_.out;
  EXPECT_EQ(found.cell.value().cpu, "ivybridge");
}

TEST_F(BisectCommand, NamesAFlakeOfThreeRunsInTen) {
  const std::string culprit = break_with("by_chance(0.3)");
  EXPECT_EQ(bisect({"--confidence=99.999", "--build", KernelRepository::kBuild, "./check"}).first_bad_commit, culprit)
      << ran_.out;
}

TEST_F(BisectCommand, FindsTheJumpOfAPrintedErrorThatNeverFails) {
  const std::string culprit = break_with("8e-6");
  const Conclusion found = bisect();
  EXPECT_EQ(found.first_bad_commit, culprit) << ran_.out;
  EXPECT_NEAR(found.error_jump.value().after, 8e-6, 1e-8);
}

TEST_F(BisectCommand, FollowsAMergeAndSkipsWhatDoesNotBuild) {
  repository_.shell("git checkout -q -b side");
  const std::string broken = repository_.commit("Begin a rewrite", KernelRepository::kernel("oops"));
  const std::string culprit = repository_.commit("End the rewrite", KernelRepository::kernel("0.5"));
  repository_.fill_to(6);
  repository_.shell("git checkout -q main");
  repository_.fill_to(12);
  repository_.shell("git merge -q --no-edit side");
  const Conclusion found = bisect();
  EXPECT_FALSE(found.first_bad_commit);
  ASSERT_EQ(found.suspects.size(), 2) << ran_.out;
  EXPECT_EQ(found.suspects[0].hash, broken);
  EXPECT_EQ(found.suspects[1].hash, culprit);
  EXPECT_THAT(found.evidence, Contains(HasSubstr("oops")));
}

TEST_F(BisectCommand, ResumesAfterAnInterruption) {
  const std::string culprit = break_with("0.5");
  const std::filesystem::path builds = cache_.write("builds", ""), hold = cache_.write("hold", "");
  const Words words{"--build",
                    fmt::format("git rev-parse HEAD >> {0}; [ -e {1} -a $(wc -l < {0}) = 5 ] && sleep 600; {2}",
                                builds.string(), hold.string(), KernelRepository::kBuild),
                    "./check"};
  Child first(launch_of(words));
  test::wait_until("the fifth build", [&] { return file_size(builds) == 5 * 41; });
  first.signal(SIGINT);
  ASSERT_TRUE(first.wait_until(after(std::chrono::minutes(2))));
  remove(hold);
  EXPECT_EQ(bisect(words).first_bad_commit, culprit);
  EXPECT_THAT(ran_.err, HasSubstr("Resuming after"));
  const std::string built = read_file(builds);
  EXPECT_EQ(built.substr(4 * 41, 40), built.substr(5 * 41, 40)) << "it did not go on where it had stopped";
}

TEST_F(BisectCommand, TakesANewPytestFileAndFindsTheJumpOfItsError) {
  const auto module = [](const char* error) {
    return std::map<std::string, std::string>{{"ops.py", fmt::format("def twice(x):\n    return 2 * x + {}\n", error)}};
  };
  repository_.commits = {repository_.commit("Add ops", module("1e-9"))};
  repository_.fill_to(3);
  const std::string jump = repository_.commit("Use a cheaper form", module("8e-6"));
  repository_.fill_to(6);
  const std::string culprit = repository_.commit("Drop a term", module("2e-5"));
  repository_.fill_to(8);
  write_file(repository_.path() / "test_ops.py", R"(import numpy as np, ops
def test_never_worked():
    assert False
def test_twice():
    np.testing.assert_allclose(ops.twice(np.ones(4)), 2, rtol=0, atol=1e-5)
)");
  const Conclusion found = bisect({"--", "/usr/bin/python3", "-m", "pytest", repository_.path() / "test_ops.py"});
  EXPECT_EQ(found.test, "test_ops.test_twice");
  ASSERT_TRUE(found.error_jump) << ran_.out;
  EXPECT_EQ(found.error_jump->commit, jump);
  EXPECT_EQ(found.first_bad_commit, culprit) << ran_.out;
}

TEST_F(BisectCommand, TestsEachCommitOfAPackageThatIsInstalledInPlace) {
  const auto package = [](const char* factor) {
    return std::map<std::string, std::string>{
        {"src/ops/__init__.py", "from .scaling import twice\n"},
        {"src/ops/scaling.py", fmt::format("twice = lambda x: {} * x\n", factor)},
        {"test_ops.py", "import ops\ndef test_twice():\n assert ops.twice(1) == 2\n"}};
  };
  create_directories(repository_.path() / "src/ops");
  repository_.commits = {repository_.commit("Add ops", package("2"))};
  repository_.fill_to(3);
  const std::string culprit = repository_.commit("Use another factor", package("3"));
  repository_.fill_to(6);

  // The two things that `pip install -e` leaves: a folder for the path, or a finder.
  const std::string source = repository_.path() / "src";
  const std::string by_finder = fmt::format(
      "import sys, types, importlib.machinery as m; sys.meta_path.append(types.SimpleNamespace(find_spec="
      "lambda name, *_, m=m: m.PathFinder.find_spec(name, ['{}'])))\n",
      source);
  const std::string python = cache_.path() / "venv/bin/python";
  repository_.shell("/usr/bin/python3 -m venv --without-pip --system-site-packages " +
                    (cache_.path() / "venv").string());
  const std::filesystem::path packages =
      std::filesystem::directory_iterator(cache_.path() / "venv/lib")->path() / "site-packages";
  for (const std::string& install : {source, by_finder}) {
    write_file(packages / "ops.pth", install);
    EXPECT_EQ(bisect({"--", python, "-m", "pytest"}).first_bad_commit, culprit) << ran_.out;
    EXPECT_EQ(bisect({"--", python, "-c", "import ops; assert ops.twice(1) == 2"}).first_bad_commit, culprit)
        << ran_.out;
  }
}

TEST_F(BisectCommand, ChecksOutSubmodulesAndHonoursStatus125) {
  KernelRepository library;
  library.commit("Break", {{"broken", ""}});
  repository_.shell(fmt::format("git -c protocol.file.allow=always submodule -q add {} lib; git -C lib checkout -q {}",
                                library.path().string(), library.commits[0]));
  repository_.commits = {repository_.commit("Add a library")};
  const std::string untestable = repository_.commit("Hold", {{"skip", ""}});
  repository_.shell("rm skip; git -C lib checkout -q main");
  const std::string culprit = repository_.commit("Update the library");
  const Conclusion found =
      bisect({"--", "sh", "-c", "[ -e skip ] && exit 125; [ -e lib/check.cpp -a ! -e lib/broken ]"});
  EXPECT_EQ(found.suspects.at(1).hash, culprit) << ran_.out;
  EXPECT_THAT(found.skipped, testing::ElementsAre(untestable));
}

TEST_F(BisectCommand, WorksFromASubfolderOfAShallowCloneThatIsNamedThroughALink) {
  repository_.commit("Add a folder", {{"sub folder/value", "1"}});
  repository_.fill_to(4);
  const std::string culprit = repository_.commit("Change it", {{"sub folder/value", "2"}});
  repository_.fill_to(6);
  const TempDir clones;
  repository_.shell(fmt::format("git clone -q --depth 4 file://$PWD '{0}/a clone'; ln -s 'a clone' {0}/link",
                                clones.path().string()));
  clones.write("a clone/sub folder/my check.sh", "grep -q 1 value && grep -q 1 \"$1\"");
  const Captured ran = capture({.argv = {test::opflake_path(), "bisect", "--good=HEAD~3", "--bad=HEAD", "--", "sh",
                                         "my check.sh", clones.path() / "link/sub folder/value"},
                                .environment = {{"XDG_CACHE_HOME", cache_.path()}},
                                .directory = clones.path() / "a clone/sub folder"},
                               std::chrono::minutes(10));
  EXPECT_THAT(ran.out, HasSubstr("The first bad commit is " + culprit.substr(0, 12))) << ran.err;
}

TEST_F(BisectCommand, RefusesWhatItCannotSearch) {
  repository_.fill_to(2);
  const auto refusal = [&](Words words, const std::filesystem::path& folder) {
    words.insert(words.begin(), {test::opflake_path(), "bisect"});
    const Captured ran = capture({.argv = words, .directory = folder}, std::chrono::minutes(2));
    EXPECT_EQ(ran.exit.status, 2);
    return ran.err;
  };
  const std::filesystem::path& here = repository_.path();
  EXPECT_THAT(refusal({"--good=main", "--bad=main~", "true"}, here), HasSubstr("does not come after"));
  EXPECT_THAT(refusal({"--good=--all", "--bad=main", "true"}, here),
              HasSubstr("--good: this repository has no commit"));
  EXPECT_THAT(refusal({"--good=a", "--bad=b", "true"}, cache_.path()), HasSubstr("inside a git checkout"));
  EXPECT_THAT(refusal({"--good=a", "--bad=b", "--confidence=0.99", "true"}, here), HasSubstr("from 99"));
  EXPECT_THAT(refusal({"--good=a", "true"}, here), HasSubstr("usage"));
}

}  // namespace
}  // namespace opflake::bisect
